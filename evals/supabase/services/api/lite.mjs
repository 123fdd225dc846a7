// The REST and Auth APIs, from @supabase/lite. Each is loaded by its first request.
import { createRequire } from "node:module";
import { statement } from "./state.mjs";
import { withFullClaims } from "./tokens.mjs";

const { API_URL, JWT_SECRET, PUBLISHABLE_KEY, SECRET_KEY } = process.env;
const apps = {};
let knownSchema;

// lite's Auth encodes JSON before its driver does so again, which would store users' metadata as one string.
const serialize = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const ENCODED_ONCE = {
  json: { to: 114, from: [114], serialize, parse: JSON.parse },
  jsonb: { to: 3802, from: [3802], serialize, parse: JSON.parse },
};

function open(role, types) {
  const { App, createPostgresConnection } = createRequire(import.meta.url)("/opt/supabase/lite.cjs");
  const connection = createPostgresConnection({
    url: `postgresql://${role}:postgres@127.0.0.1:54322/postgres`,
    postgresOptions: { types, prepare: false, backoff: false, onnotice: () => {} },
  });
  // Left to itself, lite looks once for a table with row-level security. If it finds none it never takes the caller's
  // role, and if it finds one it grants everyone everything. Either would pass wrong work. The field is internal:
  // suite.toml pins the release, and the evals late_rls and missing_grant fail the canary if this stops working.
  connection.rlsState = "active";
  return new App({
    connection,
    auth: {
      enabled: true,
      site_url: API_URL,
      jwt_secret: JWT_SECRET,
      publishable_key: PUBLISHABLE_KEY,
      secret_key: SECRET_KEY,
      email: { enable_confirmations: false },
    },
    options: { server: { admin: false, disableStudio: true } },
  });
}

export async function auth(request) {
  const response = await (apps.auth ??= open("supabase_auth_admin", ENCODED_ONCE)).fetch(request);
  const session = await response
    .clone()
    .json()
    .catch(() => undefined);
  if (!session?.access_token) return response;
  response.headers.delete("content-length");
  return Response.json({ ...session, access_token: await withFullClaims(session) }, response);
}

export async function rest(request) {
  const app = await (apps.rest ??= open("authenticator")).init();
  const [{ version }] = await app.connection.driver.unsafe(statement("schema_version"));
  if (version !== knownSchema) await app.connection.clearSchemaCache();
  knownSchema = version;
  return app.fetch(request);
}
