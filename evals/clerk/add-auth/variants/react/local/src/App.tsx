import Entries from "./Entries";

export default function App() {
  return (
    <main>
      <h1>Field journal</h1>
      <Entries />
    </main>
  );
}
