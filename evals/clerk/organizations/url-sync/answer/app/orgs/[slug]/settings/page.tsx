import { auth } from "@clerk/nextjs/server";

export default async function Settings({ params }: PageProps<"/orgs/[slug]/settings">) {
  const { orgId, orgSlug } = await auth.protect();
  if (orgSlug !== (await params).slug) return <p>You are not a member of this organization.</p>;
  return <h1>Settings of {orgId}</h1>;
}
