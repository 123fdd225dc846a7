import { auth } from "@clerk/nextjs/server";

export default async function Overview({ params }: PageProps<"/orgs/[slug]">) {
  const { orgId, orgSlug } = await auth.protect();
  if (orgSlug !== (await params).slug) return <p>You are not a member of this organization.</p>;
  return <h1>Overview of {orgId}</h1>;
}
