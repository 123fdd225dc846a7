function submitted(action) {
  return (event) => {
    event.preventDefault();
    const { elements } = event.currentTarget;
    action((name) => elements.namedItem(name).value);
    event.currentTarget.reset();
  };
}

export function SignIn({ error, onSubmit }) {
  return (
    <form aria-label="Sign in" onSubmit={submitted((field) => onSubmit(field("email"), field("password")))}>
      <input name="email" type="email" placeholder="Email" />
      <input name="password" type="password" placeholder="Password" />
      <button>Sign in</button>
      {error && <p role="alert">{error}</p>}
    </form>
  );
}

export function TodoList({ todos, onAdd, onToggle }) {
  return (
    <form aria-label="Todos" onSubmit={submitted((field) => onAdd(field("todo")))}>
      {todos.map((todo) => (
        <label key={todo.id}>
          <input type="checkbox" checked={todo.done} onChange={() => onToggle(todo)} />
          {todo.title}
        </label>
      ))}
      <input name="todo" placeholder="New todo" />
      <button>Add</button>
    </form>
  );
}
