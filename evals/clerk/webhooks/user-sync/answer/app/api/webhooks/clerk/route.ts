import { verifyWebhook } from "@clerk/nextjs/webhooks";
import type { NextRequest } from "next/server";
import { put, remove } from "@/lib/store";

export async function POST(request: NextRequest) {
  const event = await verifyWebhook(request).catch(() => null);
  if (!event) return new Response("Bad signature", { status: 400 });
  if (event.type === "user.created" || event.type === "user.updated") {
    const user = event.data;
    const primary = user.email_addresses.find(({ id }) => id === user.primary_email_address_id);
    await put("users", user.id, { firstName: user.first_name, email: primary?.email_address ?? null });
  } else if (event.type === "user.deleted" && event.data.id) {
    await remove("users", event.data.id);
  }
  return new Response(null, { status: 204 });
}
