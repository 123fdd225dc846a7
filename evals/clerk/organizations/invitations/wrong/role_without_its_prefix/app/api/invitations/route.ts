import { auth, clerkClient } from "@clerk/nextjs/server";

export async function POST(request: Request) {
  const { userId, orgId, orgRole } = await auth();
  if (!userId) return new Response(null, { status: 401 });
  if (!orgId || orgRole !== "admin") return new Response(null, { status: 403 });
  const { email } = await request.json();
  const clerk = await clerkClient();
  const { id } = await clerk.organizations.createOrganizationInvitation({
    organizationId: orgId,
    emailAddress: email,
    role: "org:member",
    inviterUserId: userId,
  });
  return Response.json({ id }, { status: 201 });
}
