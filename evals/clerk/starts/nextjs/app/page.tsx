export default function Home() {
  return <h1>Welcome to Fieldnotes</h1>;
}
