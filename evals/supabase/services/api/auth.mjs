// /auth/v1: @supabase/lite, and the calls of the admin API that make, find and delete users, which lite lacks.
import { randomUUID } from "node:crypto";
import { gap } from "./gaps.mjs";
import { open } from "./lite.mjs";
import { statement } from "./state.mjs";
import { claimsOf, fromLite, JWKS } from "./tokens.mjs";

const { API_URL, SECRET_KEY } = process.env;
const SERVED_BY_LITE = `authorize callback health logout magiclink otp reauthenticate recover resend settings signup
  token user verify .well-known/openid-configuration`.split(/\s+/);
let app;

const lite = () => (app ??= open("supabase_auth_admin"));
const run = (name, ...values) => lite().connection.driver.unsafe(statement(name), values);
const refusal = (code, error_code, msg) => Response.json({ code, error_code, msg }, { status: code });

export async function auth(request) {
  const path = new URL(request.url).pathname.replace(/^\/auth\/v1\/?/, "");
  if (path === ".well-known/jwks.json") return Response.json(JWKS, { headers: { "access-control-allow-origin": "*" } });
  const users = /^admin\/users(?:\/([^/]+))?$/.exec(path);
  if (users) return admin(request, users[1]);
  if (!SERVED_BY_LITE.includes(path)) return new Response("404 page not found", { status: 404 });
  const response = await lite().fetch(request);
  const session = await response
    .clone()
    .json()
    .catch(() => undefined);
  if (!session?.access_token) return response;
  response.headers.delete("content-length");
  return Response.json({ ...session, access_token: await fromLite(session) }, response);
}

async function admin(request, id) {
  const { headers, method } = request;
  const bearer = headers.get("authorization")?.replace(/^Bearer /i, "") ?? headers.get("apikey");
  if (bearer !== SECRET_KEY && (await claimsOf(bearer))?.role !== "service_role") {
    return refusal(403, "not_admin", "User not allowed");
  }
  if (!id && method === "POST") return create(await request.json());
  if (!id && method === "GET") return list(new URL(request.url).searchParams);
  if (!id || !["GET", "DELETE"].includes(method)) return new Response(null, { status: 405 });
  const [user] = await run("find_users", id);
  if (!user) return refusal(404, "user_not_found", "User not found");
  if (method === "GET") return Response.json(user);
  return run("delete_user", id).then(
    () => Response.json({}),
    () => refusal(500, "unexpected_failure", "Database error deleting user"),
  );
}

async function list(parameters) {
  const all = await run("find_users", null);
  const [page, size] = [Number(parameters.get("page")) || 1, Number(parameters.get("per_page")) || 50];
  const users = all.slice((page - 1) * size, page * size);
  return Response.json({ users, aud: "authenticated" }, { headers: { "x-total-count": all.length } });
}

async function create({ email, password = randomUUID(), email_confirm, user_metadata, app_metadata, ...others }) {
  const lacked = ["id", "role", "phone", "password_hash", "ban_duration"].find((name) => name in others);
  if (lacked) return gap(`"${lacked}" in POST /auth/v1/admin/users`, { changesTheProject: true });
  const headers = { apikey: SECRET_KEY, "content-type": "application/json" };
  const body = JSON.stringify({ email, password, data: user_metadata });
  const response = await lite().fetch(new Request(`${API_URL}/auth/v1/signup`, { method: "POST", headers, body }));
  if (!response.ok) return response;
  const { id } = (await response.json()).user;
  await run("settle_user", id, Boolean(email_confirm), JSON.stringify(app_metadata ?? {}));
  return Response.json((await run("find_users", id))[0]);
}
