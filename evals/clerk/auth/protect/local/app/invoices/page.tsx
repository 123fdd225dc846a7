import { invoices } from "@/lib/invoices";

export default function Invoices() {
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
