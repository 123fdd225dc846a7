// A stand-in for Clerk's Backend API. It tells what it lacks from what Clerk lacks too. /grader/ is for graders.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { gap } from "./gaps.mjs";
import { Refusal, admit, routes, state } from "./resources.mjs";
import { jwks, token } from "./tokens.mjs";

/** The query parameters of each of Clerk's endpoints. */
const REAL = Object.fromEntries(
  readFileSync(new URL("endpoints.txt", import.meta.url), "utf8")
    .match(/^[A-Z].*/gm)
    .map((line) => line.split(" "))
    .map(([method, path, ...parameters]) => [`${method} ${path}`, parameters]),
);
const calls = [];
let refusingChanges = false;

const forGraders = {
  "/grader/state": () => ({ ...state, calls }),
  "/grader/outage": ({ on }) => (refusingChanges = on),
  "/grader/token": ({ claims, forged, records }) => {
    if (records) admit(claims, records);
    return token(claims, forged);
  },
};

/** The first of the table's endpoints that fits, and the parts of the path that vary. */
function match(table, asked) {
  for (const endpoint of Object.keys(table)) {
    const parts = asked.match(`^${endpoint.replaceAll(":id", "([^/]+)")}/?$`);
    if (parts) return [endpoint, ...parts.slice(1).map(decodeURIComponent)];
  }
  return [];
}

function lacking(what) {
  return new Refusal(404, "resource_not_found", gap(what).message);
}

function backendApi({ method, headers }, path, query, body) {
  if (path !== "/jwks") calls.push(`${method} ${path}`);
  if (headers.authorization !== `Bearer ${process.env.CLERK_SECRET_KEY}`) {
    throw new Refusal(401, "clerk_key_invalid", "The secret key is not this instance's");
  }
  const asked = `${method} ${path}`;
  const [endpoint, id, second] = match(routes, asked);
  if (!endpoint) {
    // An SDK that is newer than the list knows of more endpoints.
    const real = match(REAL, asked)[0] ?? (headers["user-agent"]?.startsWith("@clerk/") && asked);
    throw real ? lacking(`${real} of Clerk's Backend API`) : new Refusal(404, "resource_not_found", `No ${asked}`);
  }
  const route = routes[endpoint];
  const ignored = REAL[endpoint].find((name) => query.has(name) && !route.parameters?.includes(name));
  if (ignored) throw lacking(`the parameter ${ignored} of ${endpoint} of Clerk's Backend API`);
  if (refusingChanges && method !== "GET") throw new Refusal(500, "internal_clerk_error", "Something went wrong");
  return route({ id, second, query, body: JSON.parse(body || "{}"), version: headers["clerk-api-version"] });
}

async function answer(request) {
  const [{ pathname, searchParams }, body] = [new URL(request.url, "http://localhost"), await text(request)];
  if (pathname in forGraders) return forGraders[pathname](JSON.parse(body || "{}"));
  if (pathname.startsWith("/v1/")) return backendApi(request, pathname.slice("/v1".length), searchParams, body);
  if (pathname === "/frontend/.well-known/jwks.json") return jwks;
  if (/^\/frontend\/(\.well-known\/|v1\/(client|me|environment)\b)/.test(pathname)) throw lacking("Clerk's Frontend API");
  throw new Refusal(404, "resource_not_found", `No ${request.method} ${pathname}`);
}

createServer(async (request, response) => {
  const [status, body] = await answer(request).then(
    (result) => [200, result],
    ({ status = 400, code = "bad_request", message }) => [status, { errors: [{ code, message, long_message: message }] }],
  );
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}).listen(4010, "127.0.0.1");
