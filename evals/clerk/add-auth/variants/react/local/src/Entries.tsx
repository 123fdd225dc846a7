import { useEffect, useState } from "react";

export default function Entries() {
  const [entries, setEntries] = useState<string[]>([]);
  useEffect(() => {
    fetch("/api/entries")
      .then((response) => response.json())
      .then((body) => setEntries(body.entries));
  }, []);
  return entries.map((entry) => <p key={entry}>{entry}</p>);
}
