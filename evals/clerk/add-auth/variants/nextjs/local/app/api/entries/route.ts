import { entries } from "@/lib/entries";

export function GET() {
  return Response.json({ entries });
}
