import { invoices } from "@/lib/invoices";

export function GET() {
  return Response.json({ invoices });
}
