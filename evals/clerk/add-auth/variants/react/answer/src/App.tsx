import { Show, SignInButton, UserButton } from "@clerk/react";
import Entries from "./Entries";

export default function App() {
  return (
    <main>
      <h1>Field journal</h1>
      <Show when="signed-in" fallback={<SignInButton />}>
        <UserButton />
        <Entries />
      </Show>
    </main>
  );
}
