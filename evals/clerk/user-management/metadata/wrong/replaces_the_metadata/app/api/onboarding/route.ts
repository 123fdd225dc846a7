import { auth, clerkClient } from "@clerk/nextjs/server";

export async function POST(request: Request) {
  const { userId } = await auth();
  if (!userId) return new Response(null, { status: 401 });
  const { team, referralCode } = await request.json();
  const clerk = await clerkClient();
  await clerk.users.updateUser(userId, { publicMetadata: { team }, privateMetadata: { referralCode } });
  return Response.json({ team });
}
