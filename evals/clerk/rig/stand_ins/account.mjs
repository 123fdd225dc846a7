// The user, session and organization as Clerk's script gives them to a page, made from the Backend API's records.
import { createRequire } from "node:module";
import { standingInFor } from "./declared.mjs";

const { createCheckAuthorization } = createRequire(import.meta.url)("@clerk/shared/authorization");

function camelCased(value) {
  if (Array.isArray(value)) return value.map(camelCased);
  if (value?.constructor !== Object) return value;
  const rename = (key) => key.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
  const convert = (key, each) => (key.endsWith("_metadata") ? each : key.endsWith("_at") ? new Date(each) : camelCased(each));
  const visible = Object.entries(value).filter(([key]) => key !== "private_metadata");
  return Object.fromEntries(visible.map(([key, each]) => [rename(key), convert(key, each)]));
}

export const page = async (data) => ({ data, total_count: data.length });
export const plansOf = (state) => camelCased(state.plans);

export function subscriptionOf(state, userId) {
  const item = state.subscription_items.find((each) => each.id === `csub_item_${userId}`);
  const plan = state.plans.find((each) => each.id === item.plan_id);
  const subscription = { id: `csub_${userId}`, status: "active", subscription_items: [{ ...item, plan }] };
  return standingInFor("BillingSubscriptionResource", camelCased(subscription));
}

function membershipOf(record) {
  const membership = camelCased(record);
  membership.organization = standingInFor("OrganizationResource", membership.organization);
  return standingInFor("OrganizationMembershipResource", membership);
}

function userOf(state, id) {
  const user = camelCased(state.users.find((each) => each.id === id));
  for (const address of user.emailAddresses) address.toString = () => address.emailAddress;
  const memberships = state.memberships.filter((each) => each.public_user_data.user_id === id).map(membershipOf);
  const resource = standingInFor("UserResource", {
    ...user,
    fullName: [user.firstName, user.lastName].filter(Boolean).join(" "),
    primaryEmailAddress: user.emailAddresses.find((each) => each.id === user.primaryEmailAddressId) ?? null,
    primaryPhoneNumber: null,
    organizationMemberships: memberships,
    getOrganizationMemberships: () => page(memberships),
    reload: async () => resource,
  });
  return resource;
}

/** `signedIn` holds a session's claims and token, or is null. `active` is an organization's id or slug. */
export function resourcesOf(state, signedIn, active) {
  if (!signedIn) return { user: null, session: null, organization: null };
  const { claims, token } = signedIn;
  const user = userOf(state, claims.sub);
  const { organization = null, role, permissions } =
    user.organizationMemberships.find((each) => [each.organization.id, each.organization.slug].includes(active)) ?? {};
  const rights = { orgId: organization?.id, orgRole: role, orgPermissions: permissions, features: claims.fea, plans: claims.pla };
  const session = standingInFor("SessionResource", {
    ...camelCased(state.sessions.find((each) => each.id === claims.sid)),
    user,
    actor: null,
    tasks: null,
    currentTask: undefined,
    publicUserData: { firstName: user.firstName, lastName: user.lastName, identifier: `${user.primaryEmailAddress}` },
    factorVerificationAge: claims.fva,
    lastActiveOrganizationId: organization?.id ?? null,
    lastActiveToken: { jwt: { claims }, getRawString: () => token },
    checkAuthorization: createCheckAuthorization({ userId: user.id, factorVerificationAge: claims.fva, ...rights }),
    async getToken({ template } = {}) {
      if (template) throw new Error(`The instance has no JWT template ${template}`);
      return token;
    },
  });
  return { user, session, organization };
}
