import { auth } from "@clerk/nextjs/server";
import { invoices } from "@/lib/invoices";

export default async function Invoices() {
  await auth.protect({ role: "org:admin" });
  return (
    <ul>
      {invoices.map(({ number, dollars }) => (
        <li key={number}>
          {number}: ${dollars}
        </li>
      ))}
    </ul>
  );
}
