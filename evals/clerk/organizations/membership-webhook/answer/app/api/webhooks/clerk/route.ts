import type { WebhookEvent } from "@clerk/nextjs/server";
import { Webhook } from "svix";
import { put, remove } from "@/lib/store";

export async function POST(request: Request) {
  const body = await request.text();
  try {
    new Webhook(process.env.CLERK_WEBHOOK_SIGNING_SECRET!).verify(body, Object.fromEntries(request.headers));
  } catch {
    return new Response("Bad signature", { status: 400 });
  }
  const event: WebhookEvent = JSON.parse(body);
  switch (event.type) {
    case "organizationMembership.created":
    case "organizationMembership.updated":
    case "organizationMembership.deleted": {
      const { organization, public_user_data: member, role } = event.data;
      const id = `${organization.id}:${member.user_id}`;
      await (event.type === "organizationMembership.deleted" ? remove("members", id) : put("members", id, { role }));
    }
  }
  return new Response(null, { status: 204 });
}
