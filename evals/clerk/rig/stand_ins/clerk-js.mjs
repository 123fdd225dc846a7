// A stand-in for the script that a page loads from Clerk. It draws nothing, and records what it is asked to do.
import instance from "./instance.json" with { type: "json" };

const ACCOUNTS = "https://accounts.fieldnotes.test";

function camelCased(value) {
  if (Array.isArray(value)) return value.map(camelCased);
  if (value?.constructor !== Object) return value;
  const rename = (key) => key.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [rename(key), camelCased(each)]));
}

function resourcesOf({ claims, token }) {
  const { privateMetadata, ...user } = camelCased(instance.users.find((each) => each.id === claims.sub));
  user.fullName = [user.firstName, user.lastName].filter(Boolean).join(" ");
  user.primaryEmailAddress = user.emailAddresses.find((each) => each.id === user.primaryEmailAddressId);
  user.organizationMemberships = camelCased(instance.memberships.filter((each) => each.public_user_data.user_id === user.id));
  const active = user.organizationMemberships.find((each) => each.organization.id === claims.o?.id);
  const session = {
    id: claims.sid,
    status: "active",
    user,
    factorVerificationAge: claims.fva,
    lastActiveOrganizationId: claims.o?.id ?? null,
    lastActiveToken: { jwt: { claims }, getRawString: () => token },
    getToken: async () => token,
  };
  return { user, session, organization: active?.organization ?? null };
}

/** A signal of `useSignIn` or its kin, for a flow that has not begun. */
function idle(flow) {
  const state = { errors: { fields: {}, global: null, raw: null }, fetchStatus: "idle", [flow]: { status: null } };
  return () => state;
}

/** `signedIn` holds a session's claims and token, or is null. Clerk finishes loading when `arrival` resolves. */
export function standIn(signedIn, arrival) {
  const seen = { mounted: new Map(), calls: {}, options: {} };
  const resources = signedIn ? resourcesOf(signedIn) : { user: null, session: null, organization: null };
  const sessions = signedIn ? [resources.session] : [];
  resources.client = { sessions, signedInSessions: sessions };
  const listeners = new Set();
  const clerk = {
    ...resources,
    loaded: false,
    isSignedIn: Boolean(signedIn),
    __internal_lastEmittedResources: resources,
    async load(options) {
      seen.options = options;
      await arrival;
      Object.assign(clerk, { loaded: true, status: "ready" });
    },
    on: (_event, listener) => listener(clerk.status),
    off() {},
    addListener(listener) {
      listeners.add(listener);
      queueMicrotask(() => listeners.has(listener) && listener(resources));
      return () => listeners.delete(listener);
    },
    __internal_state: {
      __internal_effect: () => () => {},
      signInSignal: idle("signIn"),
      signUpSignal: idle("signUp"),
      waitlistSignal: idle("waitlist"),
    },
    __experimental_prefetchOrganizationSwitcher() {},
    __internal_getOption: (name) => seen.options[name],
    __internal_updateProps({ node, props }) {
      if (props && seen.mounted.has(node)) seen.mounted.get(node).props = props;
    },
    buildSignInUrl: () => seen.options.signInUrl || `${ACCOUNTS}/sign-in`,
    buildSignUpUrl: () => seen.options.signUpUrl || `${ACCOUNTS}/sign-up`,
  };

  function method(name) {
    if (name.startsWith("unmount")) return (node) => seen.mounted.delete(node);
    if (name.startsWith("mount")) {
      return (node, props) => {
        seen.mounted.set(node, { name: name.slice("mount".length), props });
        node.append(node.ownerDocument.createElement("div")); // so that a `fallback` gives way
      };
    }
    if (/^build\w*Url/.test(name)) return (address) => (typeof address === "string" ? address : "/");
    if (/^(__internal_)?(open|close|redirect|navigate|signOut|setActive)/.test(name)) {
      return async (argument) => void (seen.calls[name] = argument ?? null);
    }
  }

  return { seen, clerk: new Proxy(clerk, { get: (_, name) => (name in clerk ? clerk[name] : method(String(name))) }) };
}

/** Props as JSON. An address that depends on an organization, by a function or a `:key`, is given for Globex. */
export function plain(value) {
  const globex = camelCased(instance.organizations.find((each) => each.slug === "globex"));
  const json = JSON.stringify(value, (key, each) => {
    if (!/OrganizationUrl$/.test(key)) return each?.$$typeof || each?.nodeType ? undefined : each;
    return typeof each === "function" ? each(globex) : each?.replace(/:(\w+)/, (whole, name) => globex[name] ?? whole);
  });
  return JSON.parse(json);
}
