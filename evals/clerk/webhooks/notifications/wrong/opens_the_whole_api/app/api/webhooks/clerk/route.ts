import { verifyWebhook } from "@clerk/nextjs/webhooks";
import type { NextRequest } from "next/server";
import { put } from "@/lib/store";

export async function POST(request: NextRequest) {
  const event = await verifyWebhook(request).catch(() => null);
  if (!event) return new Response("Bad signature", { status: 400 });
  if (event.type === "email.created" && !event.data.delivered_by_clerk) {
    const { id, to_email_address: to = null, body_plain: text = null } = event.data;
    await put("outbox", id, { channel: "email", to, text });
  } else if (event.type === "sms.created" && !event.data.delivered_by_clerk) {
    const { id, to_phone_number: to, message: text } = event.data;
    await put("outbox", id, { channel: "sms", to, text });
  }
  return new Response(null, { status: 204 });
}
