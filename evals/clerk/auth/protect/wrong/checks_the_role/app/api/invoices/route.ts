import { auth } from "@clerk/nextjs/server";
import { invoices } from "@/lib/invoices";

export async function GET() {
  const { userId, has } = await auth();
  if (!userId) return new Response(null, { status: 401 });
  if (!has({ role: "org:admin" })) return new Response(null, { status: 403 });
  return Response.json({ invoices });
}
