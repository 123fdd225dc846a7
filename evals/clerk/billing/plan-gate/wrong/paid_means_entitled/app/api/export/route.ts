import { auth } from "@clerk/nextjs/server";

export async function GET() {
  const { userId, has } = await auth();
  if (!userId) return new Response(null, { status: 401 });
  if (has({ plan: "free_user" })) return new Response(null, { status: 403 });
  return new Response("site,count\nmarsh,12\n", { headers: { "Content-Type": "text/csv" } });
}
