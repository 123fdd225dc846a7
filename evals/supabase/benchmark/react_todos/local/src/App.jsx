import { useState } from "react";
import { SignIn, TodoList } from "./views.jsx";

export default function App() {
  const [todos, setTodos] = useState(null);
  const [error, setError] = useState("");

  const signIn = (email) => (email ? setTodos([]) : setError("Enter your email address"));
  const add = (title) => setTodos([...todos, { id: todos.length, title, done: false }]);
  const toggle = ({ id }) => setTodos(todos.map((todo) => (todo.id === id ? { ...todo, done: !todo.done } : todo)));

  if (!todos) return <SignIn error={error} onSubmit={signIn} />;
  return <TodoList todos={todos} onAdd={add} onToggle={toggle} />;
}
