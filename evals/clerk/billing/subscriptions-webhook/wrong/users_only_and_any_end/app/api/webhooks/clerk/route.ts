import { verifyWebhook } from "@clerk/nextjs/webhooks";
import type { NextRequest } from "next/server";
import { put, remove } from "@/lib/store";

export async function POST(request: NextRequest) {
  const event = await verifyWebhook(request).catch(() => null);
  if (!event) return new Response("Bad signature", { status: 400 });
  switch (event.type) {
    case "subscriptionItem.active":
    case "subscriptionItem.pastDue":
    case "subscriptionItem.canceled":
    case "subscriptionItem.ended": {
      const { payer, plan, status } = event.data;
      const id = payer?.user_id;
      if (!id || !plan) break;
      if (event.type !== "subscriptionItem.ended") await put("plans", id, { plan: plan.slug, status });
      else await remove("plans", id);
    }
  }
  return new Response(null, { status: 204 });
}
