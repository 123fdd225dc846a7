import { Protect } from "@clerk/nextjs";

export default function Home() {
  return (
    <Protect role="org:admin" fallback={<p>Ask an admin for access.</p>}>
      <h1>Audit log</h1>
    </Protect>
  );
}
