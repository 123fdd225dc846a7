import { Show } from "@clerk/nextjs";

export default function Home() {
  return (
    <Show when={{ role: "org:admin" }} fallback={<p>Ask an admin for access.</p>}>
      <h1>Audit log</h1>
    </Show>
  );
}
