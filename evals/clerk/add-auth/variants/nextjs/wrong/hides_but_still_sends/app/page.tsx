import { SignInButton, UserButton } from "@clerk/nextjs";
import { entries } from "@/lib/entries";
import { Show } from "./gate";

export default function Home() {
  return (
    <main>
      <h1>Field journal</h1>
      <Show when="signed-in" fallback={<SignInButton />}>
        <UserButton />
        {entries.map((entry) => (
          <p key={entry}>{entry}</p>
        ))}
      </Show>
    </main>
  );
}
