// Port 54321: /rest/v1, /auth/v1 and /functions/v1.
import { auth } from "./auth.mjs";
import { lacking } from "./gaps.mjs";
import { log } from "./logs.mjs";
import { rest } from "./rest.mjs";
import { invoke } from "./runtime.mjs";
import { forLite } from "./tokens.mjs";

const { ANON_KEY, SERVICE_ROLE_KEY, PUBLISHABLE_KEY, SECRET_KEY } = process.env;
const NEWER_KEY = new Map([
  [ANON_KEY, PUBLISHABLE_KEY],
  [SERVICE_ROLE_KEY, SECRET_KEY],
]);
const answerIfLacking = lacking("project");

export async function gateway(request) {
  const { pathname } = new URL(request.url);
  const [, product, version, name] = pathname.split("/");
  const began = performance.now();
  const response = (await answerIfLacking(request)) ?? (await route(request, `${product}/${version}`, name));
  const attributes = {
    "request.method": request.method,
    "request.path": pathname,
    "response.status_code": response.status,
  };
  const message = `${request.method} | ${response.status} | ${request.url}`;
  if (product !== "functions") log("edge_logs", message, attributes);
  else
    log("function_edge_logs", message, {
      ...attributes,
      function_id: name,
      execution_time_ms: Math.round(performance.now() - began),
    });
  return response;
}

async function route(request, api, name) {
  if (api === "functions/v1") return invoke(name, request);
  if (api === "rest/v1") return rest(await withLitesCredentials(request));
  if (api === "auth/v1") return auth(await withLitesCredentials(request));
  return Response.json({ error: "requested path is invalid" }, { status: 404 });
}

/** @supabase/lite takes no JWT as an API key. On Supabase the bearer token decides the role, so it does here. */
async function withLitesCredentials(request) {
  const { headers } = request;
  const token = headers.get("authorization")?.replace(/^Bearer /i, "");
  const bearer = NEWER_KEY.get(token);
  const key = NEWER_KEY.get(headers.get("apikey")) ?? headers.get("apikey");
  if (key !== PUBLISHABLE_KEY && key !== SECRET_KEY) return request;
  headers.set("apikey", bearer ?? key);
  if (token) headers.set("authorization", `Bearer ${bearer ?? (await forLite(token))}`);
  return request;
}
