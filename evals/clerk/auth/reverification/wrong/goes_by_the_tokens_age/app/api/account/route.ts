import { auth, clerkClient, reverificationErrorResponse } from "@clerk/nextjs/server";

export async function DELETE() {
  const { userId, sessionClaims } = await auth();
  if (!userId) return new Response(null, { status: 401 });
  if (Date.now() / 1000 - sessionClaims.iat > 600) return reverificationErrorResponse("strict");
  await (await clerkClient()).users.deleteUser(userId);
  return new Response(null, { status: 204 });
}
