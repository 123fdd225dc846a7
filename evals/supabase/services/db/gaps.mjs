// Prints what the work asked of the database that Supabase's has and this one lacks, going by the errors in its log.
import { existsSync, readFileSync } from "node:fs";

// From the extensions that Supabase lets `postgres` install. Those that only give advice, such as hypopg, are left out.
const EXTENSIONS = `address_standardizer autoinc bloom dblink earthdistance http insert_username pg_graphql pg_hashids
  pg_jsonschema pg_net pgaudit pgjwt pgmq pgroonga pgrouting pgsodium postgis postgres_fdw refint rum supabase_vault
  wrappers`.split(/\s+/);
const SCHEMAS = ["graphql", "graphql_public", "realtime", "storage", "vault"];
const NO_EXTENSION = /^(?:extension "(\w+)" is not available|permission denied to create extension "(\w+)")/;
const NO_SCHEMA = /^(?:schema "(\w+)"|relation "(\w+)\.\w+") does not exist/;
const CHANGES = /(^|;|\n)\s*(alter|create|delete|drop|grant|insert|revoke|update)\s|vault\.(create|update)_secret/i;

const log = existsSync("postgres.log") ? readFileSync("postgres.log", "utf8") : "";
const gaps = new Set();
for (const entry of log.split(/\] ERROR: +/).slice(1)) {
  const statement = /\] STATEMENT: +(.*(?:\n\t.*)*)/.exec(entry)?.[1] ?? "";
  if (process.env.COHORTLAB_PHASE !== "grading" && !CHANGES.test(statement)) continue;
  const [extension, schema] = [NO_EXTENSION, NO_SCHEMA].map((error) => error.exec(entry)?.slice(1).find(Boolean));
  if (EXTENSIONS.includes(extension)) gaps.add(`the extension ${extension}`);
  if (entry.startsWith("permission denied") && /alter role "?authenticator"? set/i.test(statement)) {
    gaps.add("settings on the role authenticator");
  }
  if (SCHEMAS.includes(schema)) gaps.add(`the schema ${schema}`);
}
for (const each of gaps) console.log(each);
