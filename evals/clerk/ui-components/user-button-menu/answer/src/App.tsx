import { Show, SignInButton, UserButton } from "@clerk/react";
import { useState } from "react";

export default function App() {
  const [helping, setHelping] = useState(false);
  return (
    <>
      <header>
        <Show when="signed-in" fallback={<SignInButton />}>
          <UserButton>
            <UserButton.MenuItems>
              <UserButton.Link label="Billing" labelIcon={<span>$</span>} href="/billing" />
              <UserButton.Action label="Get help" labelIcon={<span>?</span>} onClick={() => setHelping(true)} />
            </UserButton.MenuItems>
          </UserButton>
        </Show>
      </header>
      <h1>Welcome to Fieldnotes</h1>
      {helping && <aside>Write to help@fieldnotes.example</aside>}
      <footer>
        <button onClick={() => setHelping(!helping)}>Support</button>
      </footer>
    </>
  );
}
