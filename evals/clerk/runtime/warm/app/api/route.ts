import * as server from "@clerk/nextjs/server";
import * as webhooks from "@clerk/nextjs/webhooks";

export function POST() {
  return Response.json(Object.keys({ ...server, ...webhooks }));
}
