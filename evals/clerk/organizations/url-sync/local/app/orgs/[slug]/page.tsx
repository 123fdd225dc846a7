import { auth } from "@clerk/nextjs/server";

export default async function Overview() {
  const { orgId } = await auth.protect();
  return <h1>Overview of {orgId}</h1>;
}
