// What the stand-in for Clerk's Backend API holds, and the endpoints that it has.
import instance from "./instance.json" with { type: "json" };
import { jwks, token } from "./tokens.mjs";

const METADATA = ["public_metadata", "private_metadata", "unsafe_metadata"];
const METADATA_LEFT_UPDATE_USER = "2026-05-12"; // a version of the API

export const state = { ...instance, invitations: [], app_invitations: [], sessions: [] };
const claimsBySession = new Map();

export class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

/** Makes the records agree with a session's token, so that an app may go by either. */
export function admit(claims, records) {
  claimsBySession.set(claims.sid, claims);
  for (const [kind, record] of Object.entries(records)) {
    const known = state[kind].find((each) => each.id === record.id);
    if (known) Object.assign(known, record);
    else state[kind].push(record);
  }
}

function find(kind, name) {
  const found = state[kind].find((each) => each.id === name || each.slug === name);
  if (!found) throw new Refusal(404, "resource_not_found", `There is no ${name} among the ${kind}`);
  return found;
}

function remove(kind, record) {
  state[kind].splice(state[kind].indexOf(record), 1);
  return record;
}

const userOf = (membership) => membership.public_user_data.user_id;
const membersOf = (id) => state.memberships.filter((each) => each.organization.id === find("organizations", id).id);
const membershipsOf = (id) => state.memberships.filter((each) => userOf(each) === id);
const invitationsTo = (id) => state.invitations.filter((each) => each.organization_id === id);
const addressesOf = (user) => user.email_addresses.map((each) => each.email_address);
const isObject = (value) => value?.constructor === Object;

function member(id, user) {
  return find("memberships", membersOf(id).find((each) => userOf(each) === user)?.id);
}

/** An endpoint that lists. Each of `filters` gives a record's values for the query parameter of that name. */
function listing(records, filters = {}, shape = (data, total_count) => ({ data, total_count })) {
  const passes = (record, name, query) => {
    const values = [filters[name](record)].flat();
    const has = (wanted) => values.includes(wanted.replace(/^[+-]/, ""));
    const excluded = query.getAll(name).filter((each) => each.startsWith("-"));
    const included = query.getAll(name).filter((each) => !each.startsWith("-"));
    return !excluded.some(has) && (!included.length || included.some(has));
  };
  const route = (request) => {
    const { query } = request;
    const all = records(request).filter((each) => Object.keys(filters).every((name) => passes(each, name, query)));
    const [offset, limit] = [Number(query.get("offset") ?? 0), Number(query.get("limit") ?? 10)];
    if (!(limit >= 1 && limit <= 500)) throw new Refusal(422, "form_param_value_invalid", "limit must be 1 to 500");
    return shape(all.toReversed().slice(offset, offset + limit), all.length); // the newest first
  };
  return Object.assign(route, { parameters: Object.keys(filters) });
}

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

function setMetadata(record, body, combine = (_, given) => given) {
  const unknown = Object.keys(body).find((key) => !METADATA.includes(key));
  if (unknown) throw new Refusal(422, "form_param_unknown", `${unknown} is not a valid parameter`);
  for (const kind of METADATA) if (body[kind]) record[kind] = combine(record[kind], body[kind]);
  return record;
}

function updateUser({ id, body, version }) {
  if (version >= METADATA_LEFT_UPDATE_USER && METADATA.some((kind) => kind in body)) {
    throw new Refusal(422, "form_param_unknown", "Metadata has an endpoint of its own");
  }
  return Object.assign(find("users", id), body);
}

function deleteUser({ id }) {
  remove("users", find("users", id));
  for (const each of membershipsOf(id)) remove("memberships", each);
  return { object: "user", id, deleted: true };
}

function addInvitation(kind, body, fields) {
  if (!/^[^@\s]+@[^@\s]+$/.test(body.email_address)) {
    throw new Refusal(422, "form_param_format_invalid", "email_address must be a valid email address");
  }
  const invitation = { ...body, id: `inv_${state[kind].length + 1}`, status: "pending", ...fields };
  state[kind].push(invitation);
  return invitation;
}

function invite(id, body) {
  if (!body.role) throw new Refusal(422, "form_param_missing", "role must be included");
  if (!state.roles.some(({ key }) => key === body.role)) throw new Refusal(404, "resource_not_found", "No such role");
  const inviter = membersOf(id).find((each) => userOf(each) === body.inviter_user_id);
  if (body.inviter_user_id && inviter?.role !== "org:admin") {
    throw new Refusal(403, "not_an_admin_in_organization", "The inviter is not an administrator");
  }
  const organization_id = find("organizations", id).id;
  return addInvitation("invitations", body, { object: "organization_invitation", organization_id });
}

function subscriptionOf(payer) {
  const item = find("subscription_items", `csub_item_${payer}`);
  const subscription_items = [{ ...item, plan: find("plans", item.plan_id) }];
  const { payer_id, created_at, updated_at } = item;
  const names = { object: "commerce_subscription", id: `csub_${payer}`, payer_id };
  return { ...names, status: "active", subscription_items, created_at, updated_at };
}

const USER_FILTERS = {
  user_id: (user) => user.id,
  email_address: addressesOf,
  organization_id: (user) => membershipsOf(user.id).map((each) => each.organization.id),
};
const INVITATION_FILTERS = { status: (each) => each.status, email_address: (each) => each.email_address };

/** Where two paths match, the earlier one answers. `id` and `second` are the parts of the path that vary. */
export const routes = {
  "GET /jwks": () => jwks,

  "GET /users": listing(() => state.users, USER_FILTERS, (data) => data),
  "GET /users/count": listing(() => state.users, USER_FILTERS, (_, total_count) => ({ object: "total_count", total_count })),
  "GET /users/:id": ({ id }) => find("users", id),
  "PATCH /users/:id": updateUser,
  "DELETE /users/:id": deleteUser,
  "POST /users/:id/ban": ({ id }) => Object.assign(find("users", id), { banned: true }),
  "POST /users/:id/lock": ({ id }) => Object.assign(find("users", id), { locked: true }),
  "PATCH /users/:id/metadata": ({ id, body }) => setMetadata(find("users", id), body, merged),
  "PUT /users/:id/metadata": ({ id, body }) => setMetadata(find("users", id), body),
  "GET /users/:id/organization_memberships": listing(({ id }) => membershipsOf(id)),
  "GET /email_addresses/:id": ({ id }) => {
    const address = state.users.flatMap((user) => user.email_addresses).find((each) => each.id === id);
    if (!address) throw new Refusal(404, "resource_not_found", `There is no address ${id}`);
    return address;
  },
  "POST /invitations": ({ body }) => addInvitation("app_invitations", body, { object: "invitation" }),

  "GET /sessions": listing(() => state.sessions, { user_id: (each) => each.user_id, status: (each) => each.status }),
  "GET /sessions/:id": ({ id }) => find("sessions", id),
  "POST /sessions/:id/revoke": ({ id }) => Object.assign(find("sessions", id), { status: "revoked" }),
  "POST /sessions/:id/tokens": ({ id }) => ({ object: "token", jwt: token(claimsBySession.get(find("sessions", id).id)) }),
  "POST /sessions/:id/tokens/:id": ({ second }) => {
    throw new Refusal(404, "resource_not_found", `The instance has no JWT template ${second}`);
  },

  "GET /organizations": listing(() => state.organizations, { organization_id: (each) => each.id }),
  "GET /organizations/:id": Object.assign(
    ({ id }) => ({ ...find("organizations", id), members_count: membersOf(id).length }),
    { parameters: ["include_members_count"] },
  ),
  "PATCH /organizations/:id/metadata": ({ id, body }) => setMetadata(find("organizations", id), body, merged),
  "GET /organizations/:id/memberships": listing(({ id }) => membersOf(id), {
    user_id: userOf,
    role: (each) => each.role,
    email_address: (each) => addressesOf(find("users", userOf(each))),
  }),
  "DELETE /organizations/:id/memberships/:id": ({ id, second }) => remove("memberships", member(id, second)),
  "PATCH /organizations/:id/memberships/:id/metadata": ({ id, second, body }) => setMetadata(member(id, second), body, merged),
  "GET /organizations/:id/invitations": listing(({ id }) => invitationsTo(id), INVITATION_FILTERS),
  "GET /organizations/:id/invitations/pending": listing(({ id }) => invitationsTo(id)),
  "GET /organizations/:id/invitations/:id": ({ second }) => find("invitations", second),
  "POST /organizations/:id/invitations": ({ id, body }) => invite(id, body),
  "POST /organizations/:id/invitations/bulk": ({ id, body }) => ({
    data: body.map((each) => invite(id, each)),
    total_count: body.length,
  }),
  "GET /organization_roles": listing(() => state.roles),
  "GET /organization_roles/:id": ({ id }) => find("roles", id),

  "GET /billing/plans": listing(() => state.plans, { payer_type: (each) => each.for_payer_type }),
  "GET /users/:id/billing/subscription": ({ id }) => subscriptionOf(id),
  "GET /organizations/:id/billing/subscription": ({ id }) => subscriptionOf(id),
};
