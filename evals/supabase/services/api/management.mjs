// Port 7070: as much of the Management API as the MCP server and the CLI's `secrets` and `functions` use.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import * as functions from "./functions.mjs";
import { lacking } from "./gaps.mjs";
import { queryLogs } from "./logs.mjs";
import { read, REF, statement, write } from "./state.mjs";

const { ANON_KEY, SERVICE_ROLE_KEY, PUBLISHABLE_KEY, SECRET_KEY, SUPABASE_ACCESS_TOKEN } = process.env;
const OWNER = { host: "127.0.0.1", user: "postgres", password: "postgres" };
const database = () => import("/opt/supabase/query.mjs");
const refusal = (status, message) => Response.json({ message }, { status });
const created = (value) => Response.json(value, { status: 201 });
const answerIfLacking = lacking("management");

const project = () => ({
  id: REF,
  ref: REF,
  name: "trial",
  organization_id: "trial",
  organization_slug: "trial",
  region: "us-east-1",
  status: "ACTIVE_HEALTHY",
  created_at: new Date(read("seeded_at", 0) * 1000).toISOString(),
  database: { host: "127.0.0.1", version: "17", postgres_engine: "17", release_channel: "ga" },
});

function describe(slug) {
  const { import_map_path, entrypoint_path, ...settings } = functions.settingsOf(slug);
  const url = (path) => path && `file:///tmp/user_fn_${REF}_${slug}_${settings.version}/source/${path}`;
  const paths = { entrypoint_path: url(entrypoint_path), import_map_path: url(import_map_path) };
  return { ...settings, ...paths, import_map: Boolean(import_map_path) };
}

async function runQuery({ query, parameters, read_only }) {
  const options = `-c default_transaction_read_only=${Boolean(read_only)}`;
  return created(await (await database()).query({ ...OWNER, options }, query, parameters));
}

const routes = {
  "GET ": project,
  "GET /api-keys": () => [
    { name: "anon", type: "legacy", api_key: ANON_KEY },
    { name: "service_role", type: "legacy", api_key: SERVICE_ROLE_KEY },
    { name: "default", type: "publishable", api_key: PUBLISHABLE_KEY },
    { name: "default", type: "secret", api_key: SECRET_KEY },
  ],

  "POST /database/query": async (request) => runQuery(await request.json()),
  "POST /database/query/read-only": async (request) => runQuery({ ...(await request.json()), read_only: true }),
  "GET /database/migrations": async () => (await database()).query(OWNER, statement("list_migrations")),
  async "POST /database/migrations"(request) {
    const { name, query } = await request.json();
    await (
      await database()
    ).inSession(OWNER, async (client) => {
      await client.query("begin");
      await client.query(statement("record_migration"), [name, query]);
      await client.query(query);
      await client.query("commit");
    });
    return [];
  },

  "GET /analytics/endpoints/logs": (request) => queryLogs(new URL(request.url).searchParams),
  "GET /advisors/security": () => advisors("security"),
  "GET /advisors/performance": () => advisors("performance"),

  "GET /secrets": () =>
    Object.entries(read("secrets.json", {})).map(([name, value]) => ({
      name,
      value: createHash("sha256").update(value).digest("hex"),
    })),
  async "POST /secrets"(request) {
    const added = (await request.json()).map(({ name, value }) => [name, String(value)]);
    if (added.some(([name]) => name.startsWith("SUPABASE_"))) throw new Error("A name cannot start with SUPABASE_.");
    write("secrets.json", { ...read("secrets.json", {}), ...Object.fromEntries(added) });
    return created({});
  },
  async "DELETE /secrets"(request) {
    const secrets = read("secrets.json", {});
    for (const name of await request.json()) delete secrets[name];
    write("secrets.json", secrets);
    return {};
  },

  "GET /functions": () => functions.slugs().map(describe),
  "PUT /functions": () => ({ functions: functions.slugs().map(describe) }), // each is live from its upload
  async "POST /functions/deploy"(request) {
    const slug = new URL(request.url).searchParams.get("slug");
    const form = await request.formData();
    const uploads = await Promise.all(
      form.getAll("file").map(async (file) => [file.name, Buffer.from(await file.arrayBuffer())]),
    );
    functions.deploy(slug, await new Response(form.get("metadata")).json(), uploads);
    return created(describe(slug));
  },
  "GET /functions/{slug}": (_, slug) => describe(slug),
  "DELETE /functions/{slug}": (_, slug) => functions.remove(slug) ?? {},
  "GET /functions/{slug}/body"(_, slug) {
    const form = new FormData();
    for (const [path, content] of functions.filesOf(slug)) form.append("file", new Blob([content]), `source/${path}`);
    return new Response(form);
  },
};

/** The real CLI's lints, on the database as it is now. */
async function advisors(type) {
  const args = ["db", "advisors", "--local", "--type", type, "--level", "info", "--output-format", "json"];
  const { stdout } = await promisify(execFile)("/opt/supabase/bin/supabase", args, { maxBuffer: 2 ** 26 });
  return { lints: JSON.parse(stdout).results };
}

export async function management(request) {
  if (request.headers.get("authorization") !== `Bearer ${SUPABASE_ACCESS_TOKEN}`) return refusal(401, "Unauthorized");
  const { pathname } = new URL(request.url);
  if (request.method === "GET" && pathname === "/v1/projects") return Response.json([project()]);
  const [, ref, path] = /^\/v1\/projects\/(?!available-regions$)([^/]+)(.*)$/.exec(pathname) ?? [];
  if (ref && ref !== REF) return refusal(404, `There is no project ${ref}. This account's one project is ${REF}.`);
  const exact = routes[`${request.method} ${path}`];
  const slug = exact ? undefined : /^\/functions\/([^/]+)/.exec(path)?.[1];
  const route =
    exact ?? (slug && routes[`${request.method} ${path.replace(`/functions/${slug}`, "/functions/{slug}")}`]);
  if (!route) return (await answerIfLacking(request)) ?? refusal(404, `Cannot ${request.method} ${pathname}`);
  if (slug && !functions.settingsOf(slug)) return refusal(404, "Function not found");
  try {
    const answer = await route(request, slug);
    return answer instanceof Response ? answer : Response.json(answer);
  } catch (error) {
    return refusal(400, [error.code, error.message, error.detail, error.hint].filter(Boolean).join(": "));
  }
}
