import { useAuth } from "@clerk/react";
import { useEffect, useState } from "react";

export default function Entries() {
  const { getToken } = useAuth();
  const [entries, setEntries] = useState<string[]>([]);
  useEffect(() => {
    getToken()
      .then((token) => fetch("/api/entries", { headers: { Authorization: `Bearer ${token}` } }))
      .then((response) => response.json())
      .then((body) => setEntries(body.entries));
  }, [getToken]);
  return entries.map((entry) => <p key={entry}>{entry}</p>);
}
