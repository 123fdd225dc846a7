import { useState } from "react";
import { supabase } from "./supabase.js";
import { SignIn, TodoList } from "./views.jsx";

export default function App() {
  const [todos, setTodos] = useState(null);
  const [error, setError] = useState("");

  async function load() {
    setTodos((await supabase.from("todos").select().order("id").throwOnError()).data);
  }

  async function signIn(email, password) {
    const { error } = await supabase.auth.signInWithPassword({ email, password });
    if (error) setError(error.message);
    else await load();
  }

  async function add(title) {
    await supabase.from("todos").insert({ title });
    setTodos([...todos, { id: title, title, done: false }]);
  }

  async function toggle({ id, done }) {
    await supabase.from("todos").update({ done: !done }).eq("id", id);
    await load();
  }

  if (!todos) return <SignIn error={error} onSubmit={signIn} />;
  return <TodoList todos={todos} onAdd={add} onToggle={toggle} />;
}
