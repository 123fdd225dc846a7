// Runs functions on Deno: one process each, from its first call until its files or the secrets change.
import { spawn } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { filesOf, settingsOf } from "./functions.mjs";
import { gap } from "./gaps.mjs";
import { log } from "./logs.mjs";
import { put, read } from "./state.mjs";
import { claimsOf, JWKS } from "./tokens.mjs";

const { API_URL, DB_URL, ANON_KEY, SERVICE_ROLE_KEY, PUBLISHABLE_KEY, SECRET_KEY } = process.env;
const VARIABLES = {
  SUPABASE_URL: API_URL,
  SUPABASE_DB_URL: DB_URL,
  SUPABASE_ANON_KEY: ANON_KEY,
  SUPABASE_SERVICE_ROLE_KEY: SERVICE_ROLE_KEY,
  SUPABASE_PUBLISHABLE_KEYS: JSON.stringify({ default: PUBLISHABLE_KEY }),
  SUPABASE_SECRET_KEYS: JSON.stringify({ default: SECRET_KEY }),
  SUPABASE_JWKS: JSON.stringify(JWKS),
};
// A trial has no network, so the usual ways to name a package all lead to the installed release.
const STD = "(?:https://deno\\.land/std[^/]*|jsr:@std)";
const OFFLINE = [
  [/(["'])(?:jsr:@panva|https:\/\/deno\.land\/x)\/jose(?:@[^/"']*)?(?:\/index\.ts)?\1/g, '"npm:jose"'],
  [/(["'])https:\/\/deno\.land\/x\/postgresjs(?:@[^/"']*)?\/mod\.js\1/g, '"npm:postgres"'],
  [/(["'])(?:jsr:|npm:|https:\/\/esm\.sh\/)?@supabase\/functions-js[^"']*\.d\.ts\1/g, `"${resolve("deno/std.mjs")}"`],
  [new RegExp(`(["'])${STD}/http(?:@[^/"']*)?/server(?:\\.ts)?\\1`, "g"), `"${resolve("deno/std.mjs")}"`],
  [/(["'])(?:jsr:|npm:|https:\/\/esm\.sh\/)((?:@[\w.-]+\/)?[\w.-]+)(?:@[^/"'?]*)?([^"'?]*)[^"']*\1/g, '"npm:$2$3"'],
];
// How Deno says that an import needs a network. What Supabase publishes for functions is installed.
const NOT_INSTALLED = /(?:matching package for|remote specifier was requested:) ['"](?!npm:@supabase\/)([^'"]+)/;
const workers = new Map();

const refusal = (status, code, message) => Response.json({ code, message }, { status });

export async function invoke(slug, request) {
  const settings = settingsOf(slug);
  if (!settings) return refusal(404, "NOT_FOUND", "Requested function was not found");
  if (settings.verify_jwt && request.method !== "OPTIONS" && !(await isAuthorized(request.headers))) {
    return refusal(401, 401, "Missing or invalid JWT");
  }
  const port = await portOf(settings);
  if (!port) return refusal(503, "BOOT_ERROR", "Function failed to start (please check logs)");
  const { pathname, search } = new URL(request.url);
  const headers = new Headers(request.headers);
  for (const name of ["connection", "transfer-encoding", "expect"]) headers.delete(name);
  headers.set("accept-encoding", "identity");
  const body = request.body && (await request.arrayBuffer());
  const options = { method: request.method, headers, body, redirect: "manual", signal: AbortSignal.timeout(25_000) };
  return fetch(`http://127.0.0.1:${port}${pathname.replace("/functions/v1", "")}${search}`, options).catch(() =>
    refusal(500, "WORKER_ERROR", "Function exited or timed out (please check logs)"),
  );
}

/** Any token that the project signed will do, and so will an API key: it does not show that anyone is signed in. */
async function isAuthorized(headers) {
  const token = headers.get("authorization")?.replace(/^Bearer /i, "") ?? headers.get("apikey") ?? "";
  return token === PUBLISHABLE_KEY || token === SECRET_KEY || Boolean(await claimsOf(token));
}

function portOf(settings) {
  const secrets = read("secrets.json", {});
  const key = JSON.stringify([settings, secrets]);
  const running = workers.get(settings.slug);
  if (running?.key === key && running.child.exitCode === null && !running.child.signalCode) return running.port;
  running?.child.kill("SIGKILL");
  const worker = { key, ...launch(settings, secrets) };
  workers.set(settings.slug, worker);
  return worker.port;
}

function launch({ slug, entrypoint_path, import_map_path }, secrets) {
  const folder = mkdtempSync("/tmp/function-");
  const files = filesOf(slug);
  for (const [path, content] of files) {
    const offline = () => OFFLINE.reduce((text, rule) => text.replace(...rule), content.toString());
    put(join(folder, path), /\.([cm]?[jt]sx?|jsonc?)$/.test(path) ? offline() : content);
  }
  const map = [import_map_path, join(dirname(entrypoint_path), "deno.json")].find((path) => files.has(path));
  const args = [
    "run",
    "--no-lock",
    "--no-prompt",
    "--no-remote",
    "--node-modules-dir=manual",
    "--allow-net",
    "--allow-env",
  ];
  args.push(
    `--allow-read=${folder},${resolve("deno")},/node_modules`,
    ...(map ? [`--import-map=${join(folder, map)}`] : []),
  );
  // The secrets go in an argument: as the process's own variables they could steer Deno or the dynamic loader.
  args.push(resolve("deno/host.mjs"), join(folder, entrypoint_path), JSON.stringify({ ...secrets, ...VARIABLES }));
  const env = { DENO_DIR: "/tmp/deno", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" };
  const child = spawn("/node_modules/.bin/deno", args, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
  const port = new Promise((settle) => {
    for (const [stream, level] of [
      [child.stdout, "info"],
      [child.stderr, "error"],
    ]) {
      createInterface(stream).on("line", (line) => {
        const missing = NOT_INSTALLED.exec(line);
        if (missing) gap(`the import ${missing[1]} in functions`, { changesTheProject: false });
        const listening = /^Listening on port (\d+)$/.exec(line);
        if (listening) settle(Number(listening[1]));
        else log("function_logs", line, { function_id: slug, level });
      });
    }
    child.on("close", () => settle(undefined));
    setTimeout(settle, 25_000);
  });
  return { child, port };
}
