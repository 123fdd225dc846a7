// Users' access tokens.
const { API_URL, JWT_SECRET } = process.env;
const SECRET = Buffer.from(JWT_SECRET);

export const SIGNING_KEY = { kty: "oct", alg: "HS256", kid: "trial", k: SECRET.toString("base64url") };

export async function isSigned(token) {
  const { jwtVerify } = await import("jose");
  return jwtVerify(token, SECRET).then(
    () => true,
    () => false,
  );
}

/** @supabase/lite leaves out claims that policies read on Supabase, and the key id that @supabase/server needs. */
export async function withFullClaims({ access_token, user }) {
  const { decodeJwt, SignJWT } = await import("jose");
  const { app_metadata, user_metadata, phone, is_anonymous } = user;
  const claims = { iss: `${API_URL}/auth/v1`, aal: "aal1", app_metadata, user_metadata, phone, is_anonymous };
  return new SignJWT({ ...claims, ...decodeJwt(access_token) })
    .setProtectedHeader({ alg: SIGNING_KEY.alg, kid: SIGNING_KEY.kid, typ: "JWT" })
    .sign(SECRET);
}
