// A stand-in for the script that a page loads from Clerk. It draws nothing, and records what it is asked to do.
import { page, plansOf, resourcesOf, subscriptionOf } from "./account.mjs";
import { standingInFor } from "./declared.mjs";

const ACCOUNTS = "https://accounts.fieldnotes.test";
const KEY = process.env.NEXT_PUBLIC_CLERK_PUBLISHABLE_KEY;
const ENVIRONMENT = {
  organizationSettings: { enabled: true },
  commerceSettings: { billing: { user: { enabled: true }, organization: { enabled: true } } },
};

/** A signal of `useSignIn` or its kin, for a flow that has not begun. */
function idle(flow, type) {
  const errors = { fields: {}, global: null, raw: null };
  const signal = { errors, fetchStatus: "idle", [flow]: standingInFor(type, { id: undefined, status: null }) };
  return () => signal;
}

/** `tab` has the `window`, the `order`, Clerk's `state`, `go(address)`, and an `arrival` that ends the loading. */
export function standIn(tab) {
  const seen = { mounted: new Map(), opened: {}, options: {} };
  const listeners = new Set();

  function become(signedIn, organization) {
    const resources = resourcesOf(tab.state, signedIn, organization);
    const sessions = signedIn ? [resources.session] : [];
    resources.client = standingInFor("ClientResource", {
      sessions,
      signedInSessions: sessions,
      lastActiveSessionId: resources.session?.id ?? null,
      signIn: standingInFor("SignInResource", { status: null }),
      signUp: standingInFor("SignUpResource", { status: null }),
    });
    Object.assign(clerk, resources, { isSignedIn: Boolean(signedIn), __internal_lastEmittedResources: resources });
    for (const listener of [...listeners]) listener(resources);
  }

  const clerk = {
    loaded: false,
    status: "loading",
    publishableKey: KEY,
    frontendApi: "clerk.fieldnotes.test",
    instanceType: "development",
    isStandardBrowser: true,
    telemetry: undefined,
    sdkMetadata: undefined,
    async load(options) {
      if (tab.window.__clerk_publishable_key !== KEY) throw new Error("The publishable key is not this instance's");
      seen.options = options;
      await tab.arrival;
      Object.assign(clerk, { loaded: true, status: "ready" });
    },
    on: (_event, listener) => listener(clerk.status),
    off() {},
    addListener(listener) {
      listeners.add(listener);
      queueMicrotask(() => listeners.has(listener) && listener(clerk.__internal_lastEmittedResources));
      return () => listeners.delete(listener);
    },
    async setActive({ organization = clerk.organization, redirectUrl }) {
      become(tab.order.session, organization?.id ?? organization);
      if (redirectUrl) tab.go(redirectUrl);
    },
    async signOut(options) {
      become(null);
      tab.go(options?.redirectUrl ?? clerk.buildAfterSignOutUrl());
    },
    billing: standingInFor("BillingNamespace", {
      getPlans: () => page(plansOf(tab.state)),
      getPlan: async ({ id }) => plansOf(tab.state).find((each) => each.id === id),
      getSubscription: async () => subscriptionOf(tab.state, clerk.user.id),
    }),
    navigate: async (address) => tab.go(address),
    redirectWithAuth: async (address) => tab.go(address),
    redirectToSignIn: async () => tab.go(clerk.buildSignInUrl()),
    redirectToSignUp: async () => tab.go(clerk.buildSignUpUrl()),
    buildUrlWithAuth: (address) => address,
    buildSignInUrl: () => seen.options.signInUrl || `${ACCOUNTS}/sign-in`,
    buildSignUpUrl: () => seen.options.signUpUrl || `${ACCOUNTS}/sign-up`,
    buildAfterSignInUrl: () => seen.options.signInForceRedirectUrl || seen.options.signInFallbackRedirectUrl || "/",
    buildAfterSignOutUrl: () => seen.options.afterSignOutUrl || "/",
    buildNewSubscriptionRedirectUrl: () => seen.options.newSubscriptionRedirectUrl || clerk.buildAfterSignInUrl(),
    __experimental_prefetchOrganizationSwitcher() {},
    __internal_attemptToEnableEnvironmentSetting: () => ({ isEnabled: true }),
    __internal_environment: ENVIRONMENT,
    __internal_getOption: (name) => seen.options[name],
    __internal_state: {
      __internal_effect: () => () => {},
      signInSignal: idle("signIn", "SignInFutureResource"),
      signUpSignal: idle("signUp", "SignUpFutureResource"),
      waitlistSignal: idle("waitlist", "WaitlistResource"),
    },
    __internal_updateProps({ node, props }) {
      if (props && seen.mounted.has(node)) seen.mounted.get(node).props = props;
    },
  };

  /** The methods that show or hide a prebuilt component. */
  function prebuilt(method) {
    const [, verb, name] = method.match(/^(?:__internal_)?(mount|unmount|open|close)(.*)/) ?? [];
    if (verb === "open") return (props) => void (seen.opened[name] = props ?? {});
    if (verb === "close") return () => void delete seen.opened[name];
    if (verb === "unmount") return (node) => seen.mounted.delete(node);
    if (verb === "mount") {
      return (node, props) => {
        seen.mounted.set(node, { name, props });
        node.append(node.ownerDocument.createElement("div")); // so that a `fallback` gives way
      };
    }
  }

  become(tab.order.session, tab.order.session?.claims.o?.id);
  return { seen, clerk: standingInFor("Clerk", clerk, prebuilt) };
}
