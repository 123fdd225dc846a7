// Users' access tokens. They are signed with a key pair, as on Supabase, while @supabase/lite knows only the secret.
import { generateKeyPairSync } from "node:crypto";

const { API_URL, JWT_SECRET } = process.env;
const SECRET = Buffer.from(JWT_SECRET);
const HEADER = { alg: "ES256", kid: "trial" };
const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });

export const JWKS = { keys: [{ ...publicKey.export({ format: "jwk" }), ...HEADER, use: "sig", key_ops: ["verify"] }] };

/** Undefined unless the project signed it, with either key, and it has not expired. */
export async function claimsOf(token) {
  const { jwtVerify } = await import("jose");
  return jwtVerify(token, ({ alg }) => (alg === HEADER.alg ? publicKey : SECRET)).then(
    ({ payload }) => payload,
    () => undefined,
  );
}

/** The same token, signed with the secret. One that is not valid stays as it is, for lite to refuse. */
export async function forLite(token) {
  const claims = await claimsOf(token);
  const { SignJWT } = await import("jose");
  return claims ? new SignJWT(claims).setProtectedHeader({ alg: "HS256", typ: "JWT" }).sign(SECRET) : token;
}

/** The token of one of lite's sessions, with the claims that policies read on Supabase and that lite leaves out. */
export async function fromLite({ access_token, user }) {
  const { decodeJwt, SignJWT } = await import("jose");
  const { app_metadata, user_metadata, phone, is_anonymous } = user;
  const claims = { iss: `${API_URL}/auth/v1`, aal: "aal1", app_metadata, user_metadata, phone, is_anonymous };
  return new SignJWT({ ...claims, ...decodeJwt(access_token) })
    .setProtectedHeader({ ...HEADER, typ: "JWT" })
    .sign(privateKey);
}
