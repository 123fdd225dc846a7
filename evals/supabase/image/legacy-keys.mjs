// Prints the two JWT keys that came before publishable and secret keys, as lines of stack.env.
import { SignJWT } from "jose";

for (const role of ["anon", "service_role"]) {
  const key = await new SignJWT({ iss: "supabase", role, exp: Date.UTC(2100, 0) / 1000 })
    .setProtectedHeader({ alg: "HS256", typ: "JWT" })
    .sign(Buffer.from(process.env.JWT_SECRET));
  console.log(`${role.toUpperCase()}_KEY=${key}`);
}
