import { clerkMiddleware } from "@clerk/nextjs/server";

export default clerkMiddleware(async (auth, request) => {
  if (!request.nextUrl.pathname.startsWith("/api")) await auth.protect();
});

export const config = { matcher: ["/((?!_next/).*)"] };
