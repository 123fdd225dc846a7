export default function App() {
  return <h1>Welcome to Fieldnotes</h1>;
}
