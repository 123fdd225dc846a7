import { auth } from "@clerk/nextjs/server";
import { list, put } from "@/lib/store";

export async function GET() {
  const { userId } = auth();
  if (!userId) return Response.json({ error: "Not signed in" }, { status: 401 });
  const own = (await list("notes")).filter((note) => note.owner === userId);
  return Response.json({ notes: own.map(({ text }) => ({ text })) });
}

export async function POST(request: Request) {
  const { userId } = auth();
  if (!userId) return Response.json({ error: "Not signed in" }, { status: 401 });
  const { text } = await request.json();
  await put("notes", crypto.randomUUID(), { owner: userId, text: String(text) });
  return Response.json({ text }, { status: 201 });
}
