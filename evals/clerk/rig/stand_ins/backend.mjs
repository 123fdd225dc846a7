// A stand-in for Clerk's Backend API, with a signing key that is made as it starts. /grader/ is for graders.
import { generateKeyPairSync, sign } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import instance from "./instance.json" with { type: "json" };

const KID = "ins_fieldnotes";
const METADATA = ["public_metadata", "private_metadata", "unsafe_metadata"];
const state = { ...instance, invitations: [] };
const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
const keys = newKeys();
let strangersKeys;

class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

function token({ claims, forged }) {
  const header = { alg: "RS256", typ: "JWT", kid: KID, cat: "cl_B7d4PD111AAA" }; // `cat` marks a session token
  const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const { privateKey } = forged ? (strangersKeys ??= newKeys()) : keys;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

function find(kind, name) {
  const found = state[kind].find((each) => each.id === name || each.slug === name);
  if (!found) throw new Refusal(404, "resource_not_found", `There is no ${name} among the ${kind}`);
  return found;
}

const page = (data) => ({ data, total_count: data.length });
const membersOf = (id) => state.memberships.filter((each) => each.organization.id === id);
const isObject = (value) => value?.constructor === Object;

// Objects are merged at every depth, and null removes a key.
function merged(old, changes) {
  if (!isObject(changes)) return changes;
  const result = { ...(isObject(old) && old) };
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

function setMetadata(id, body, combine) {
  const user = find("users", id);
  for (const kind of METADATA) if (body[kind]) user[kind] = combine(user[kind], body[kind]);
  return user;
}

function deleteUser(id) {
  state.users.splice(state.users.indexOf(find("users", id)), 1);
  return { object: "user", id, deleted: true };
}

function invite(id, body) {
  if (!body.email_address?.includes("@")) throw new Refusal(422, "form_param_format_invalid", "Bad email_address");
  if (!["org:admin", "org:member"].includes(body.role)) throw new Refusal(404, "resource_not_found", "No such role");
  const invitation = {
    ...body,
    object: "organization_invitation",
    id: `orginv_${state.invitations.length + 1}`,
    organization_id: find("organizations", id).id,
    status: "pending",
  };
  state.invitations.push(invitation);
  return invitation;
}

function usersMatching(query) {
  const [ids, addresses] = [query.getAll("user_id"), query.getAll("email_address")];
  return state.users
    .filter((user) => !ids.length || ids.includes(user.id))
    .filter((user) => !addresses.length || user.email_addresses.some((each) => addresses.includes(each.email_address)));
}

function membersMatching(id, query) {
  const ids = query.getAll("user_id");
  return membersOf(id).filter((each) => !ids.length || ids.includes(each.public_user_data.user_id));
}

const routes = {
  "POST /grader/token": ({ body }) => token(body),
  "GET /grader/state": () => state,
  "GET /v1/jwks": () => ({ keys: [{ ...keys.publicKey.export({ format: "jwk" }), kid: KID, alg: "RS256", use: "sig" }] }),
  "GET /v1/users": ({ query }) => usersMatching(query),
  "GET /v1/users/count": ({ query }) => ({ object: "total_count", total_count: usersMatching(query).length }),
  "GET /v1/users/:id": ({ id }) => find("users", id),
  "PATCH /v1/users/:id": ({ id, body }) => Object.assign(find("users", id), body),
  "DELETE /v1/users/:id": ({ id }) => deleteUser(id),
  "PATCH /v1/users/:id/metadata": ({ id, body }) => setMetadata(id, body, merged),
  "PUT /v1/users/:id/metadata": ({ id, body }) => setMetadata(id, body, (_, given) => given),
  "GET /v1/users/:id/organization_memberships": ({ id }) =>
    page(state.memberships.filter((each) => each.public_user_data.user_id === id)),
  "POST /v1/sessions/:id/revoke": ({ id }) => ({ object: "session", id, status: "revoked" }),
  "GET /v1/organizations": () => page(state.organizations),
  "GET /v1/organizations/:id": ({ id }) => find("organizations", id),
  "GET /v1/organizations/:id/memberships": ({ id, query }) => page(membersMatching(id, query)),
  "GET /v1/organizations/:id/invitations": ({ id }) => page(state.invitations.filter((each) => each.organization_id === id)),
  "POST /v1/organizations/:id/invitations": ({ id, body }) => invite(id, body),
  "POST /v1/organizations/:id/invitations/bulk": ({ id, body }) => page(body.map((each) => invite(id, each))),
};

async function answer(request) {
  const { pathname, searchParams: query } = new URL(request.url, "http://localhost");
  if (pathname.startsWith("/v1/") && request.headers.authorization !== `Bearer ${process.env.CLERK_SECRET_KEY}`) {
    throw new Refusal(401, "clerk_key_invalid", "The secret key is not this instance's");
  }
  const [asked, id] = [`${request.method} ${pathname}`, pathname.split("/")[3]];
  const route = routes[asked] ?? routes[`${request.method} ${pathname.split("/").with(id ? 3 : 0, ":id").join("/")}`];
  if (!route) throw new Refusal(404, "resource_not_found", `The stand-in for Clerk has no ${asked}`);
  return route({ id, query, body: JSON.parse((await text(request)) || "{}") });
}

createServer(async (request, response) => {
  const [status, body] = await answer(request).then(
    (result) => [200, result],
    ({ status = 400, code = "bad_request", message }) => [status, { errors: [{ code, message, long_message: message }] }],
  );
  response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(body));
}).listen(4010, "127.0.0.1");
