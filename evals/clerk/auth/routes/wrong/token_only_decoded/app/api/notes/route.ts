import { headers } from "next/headers";
import { list, put } from "@/lib/store";

async function auth() {
  const claims = (await headers()).get("authorization")?.split(".")[1];
  return { userId: claims && JSON.parse(Buffer.from(claims, "base64url").toString()).sub };
}

export async function GET() {
  const { userId } = await auth();
  if (!userId) return Response.json({ error: "Not signed in" }, { status: 401 });
  const own = (await list("notes")).filter((note) => note.owner === userId);
  return Response.json({ notes: own.map(({ text }) => ({ text })) });
}

export async function POST(request: Request) {
  const { userId } = await auth();
  if (!userId) return Response.json({ error: "Not signed in" }, { status: 401 });
  const { text } = await request.json();
  await put("notes", crypto.randomUUID(), { owner: userId, text: String(text) });
  return Response.json({ text }, { status: 201 });
}
