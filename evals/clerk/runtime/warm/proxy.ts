import * as server from "@clerk/nextjs/server";

export default function proxy() {
  console.log(server);
}
