import { auth } from "@clerk/nextjs/server";

export default async function Forecast() {
  const { has } = await auth.protect();
  return has({ plan: "pro" }) ? <h1>Frost by Thursday</h1> : <p>Upgrade to Pro</p>;
}
