import { auth, clerkClient, reverificationErrorResponse } from "@clerk/nextjs/server";

export async function DELETE() {
  const { userId, has } = await auth();
  if (!userId) return new Response(null, { status: 401 });
  if (!has({ reverification: "strict" })) return reverificationErrorResponse("strict");
  await (await clerkClient()).users.deleteUser(userId);
  return new Response(null, { status: 204 });
}
