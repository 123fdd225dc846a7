import { currentUser } from "@clerk/nextjs/server";

export async function GET() {
  const userId = (await currentUser())?.id ?? null;
  return Response.json({ userId });
}
