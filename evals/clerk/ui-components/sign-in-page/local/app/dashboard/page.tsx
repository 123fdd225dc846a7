import { auth } from "@clerk/nextjs/server";

export default async function Dashboard() {
  await auth.protect();
  return <h1>Your field reports</h1>;
}
