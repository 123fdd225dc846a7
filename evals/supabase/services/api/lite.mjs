// @supabase/lite, on the trial's database. It is loaded by the first request that needs it.
import { createRequire } from "node:module";

const { API_URL, JWT_SECRET, PUBLISHABLE_KEY, SECRET_KEY } = process.env;

/** A string is JSON already, as lite's Auth hands it over. Its driver would encode it again. */
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

const isoDate = (text) => text.replace(" ", "T").replace(/(:\d\d(?:\.\d+)?[+-]\d\d)$/, "$1:00");
const number = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
const type = (oid, parse) => ({ to: oid, from: [oid], serialize: asText, parse });
// Values as Postgres writes them in JSON, which is what PostgREST sends.
const TYPES = {
  json: type(114, JSON.parse),
  jsonb: type(3802, JSON.parse),
  numeric: type(1700, number),
  timestamp: type(1114, isoDate),
  timestamptz: type(1184, isoDate),
};

export function open(role) {
  const { App, createPostgresConnection } = createRequire(import.meta.url)("/opt/supabase/lite.cjs");
  const connection = createPostgresConnection({
    url: `postgresql://${role}:postgres@127.0.0.1:54322/postgres`,
    postgresOptions: { types: TYPES, prepare: false, backoff: false, onnotice: () => {} },
  });
  // Left to itself, lite looks once for a table with row-level security. If it finds none it never takes the caller's
  // role, and if it finds one it grants everyone everything. Either would pass wrong work. The field is internal:
  // suite.toml pins the release, and the evals late_rls and missing_grant fail the canary if this stops working.
  connection.rlsState = "active";
  return new App({
    connection,
    api: { pg_safe_update: true },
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
