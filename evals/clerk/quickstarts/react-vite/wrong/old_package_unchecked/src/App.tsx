// @ts-nocheck
import { Show, SignInButton, UserButton, useUser } from "@clerk/clerk-react";

export default function App() {
  const { user } = useUser();
  return (
    <>
      <header>
        <Show when="signed-in" fallback={<SignInButton mode="modal" />}>
          <UserButton />
          <p>Hello, {user?.firstName}</p>
        </Show>
      </header>
      <h1>Welcome to Fieldnotes</h1>
    </>
  );
}
