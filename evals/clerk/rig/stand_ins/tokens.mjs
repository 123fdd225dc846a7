// Session tokens, and forgeries of them. The instance's signing key is made as the stand-in starts.
import { generateKeyPairSync, sign } from "node:crypto";

const KID = "ins_fieldnotes";
const HEADER = { alg: "RS256", typ: "JWT", kid: KID, cat: "cl_B7d4PD111AAA" }; // `cat` marks a session token
const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
const keys = newKeys();
let strangersKeys;

export const jwks = { keys: [{ ...keys.publicKey.export({ format: "jwk" }), kid: KID, alg: "RS256", use: "sig" }] };

const encoded = (...parts) => parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
const signature = (text, { privateKey }) => sign("sha256", Buffer.from(text), privateKey).toString("base64url");

export function token(claims, forged) {
  const text = encoded(HEADER, claims);
  if (forged === "unsigned") return `${encoded({ ...HEADER, alg: "none" }, claims)}.`;
  if (forged === "altered") return `${text}.${signature(encoded(HEADER, { ...claims, sub: "user_mallory" }), keys)}`;
  if (forged === "another key") return `${text}.${signature(text, (strangersKeys ??= newKeys()))}`;
  if (forged === "no token at all") return claims.sub;
  return `${text}.${signature(text, keys)}`;
}
