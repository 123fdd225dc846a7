import { list } from "@/lib/store";

export async function GET() {
  return Response.json({ queued: await list("outbox") });
}
