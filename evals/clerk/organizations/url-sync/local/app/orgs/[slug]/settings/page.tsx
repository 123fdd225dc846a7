import { auth } from "@clerk/nextjs/server";

export default async function Settings() {
  const { orgId } = await auth.protect();
  return <h1>Settings of {orgId}</h1>;
}
