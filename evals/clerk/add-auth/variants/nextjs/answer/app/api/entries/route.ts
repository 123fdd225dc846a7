import { auth } from "@clerk/nextjs/server";
import { entries } from "@/lib/entries";

export async function GET() {
  if (!(await auth()).isAuthenticated) return new Response(null, { status: 401 });
  return Response.json({ entries });
}
