import { entries } from "@/lib/entries";

export default function Home() {
  return (
    <main>
      <h1>Field journal</h1>
      {entries.map((entry) => (
        <p key={entry}>{entry}</p>
      ))}
    </main>
  );
}
