// What Clerk's prebuilt components do with their props, as @clerk/ui does it.

const DRAWN_FOR_USERS_ONLY = ["UserButton", "OrganizationSwitcher"];
const OWN_MENU_ITEMS = ["manageAccount", "signOut"];

export const isDrawn = (name, clerk) => clerk.isSignedIn || !DRAWN_FOR_USERS_ONLY.includes(name);

/** The provider's settings, then its settings for this component, then the component's own. A theme lies under each. */
export function appearanceOf(name, props, options) {
  const layersOf = (each) => (each && typeof each === "object" ? [...[each.theme].flat().flatMap(layersOf), each] : []);
  const key = name[0].toLowerCase() + name.slice(1);
  const layers = [options.appearance, options.appearance?.[key], props?.appearance].flatMap(layersOf);
  const merged = (group) => [group, Object.assign({}, ...layers.map((layer) => layer[group]))];
  return Object.fromEntries(["variables", "options", "elements"].map(merged));
}

/** The user button's entries. Clerk's own go by their ids, and are left out if a style hides them. */
export function menuOf({ document, getComputedStyle }, props, { elements }) {
  const isHidden = (id) => {
    const names = ["userButtonPopoverActionButton", `userButtonPopoverActionButton__${id}`];
    const button = document.body.appendChild(document.createElement("button"));
    for (const name of names) {
      button.className += ` cl-${name} ${typeof elements[name] === "string" ? elements[name] : ""}`;
      button.style.display = elements[name]?.display ?? button.style.display;
    }
    const { display } = getComputedStyle(button);
    button.remove();
    return display === "none";
  };
  const added = (props?.customMenuItems ?? []).filter((each) => each.href || each.onClick || each.open);
  const rooted = (href) => href && (URL.canParse(href) || href.startsWith("/") ? href : `/${href}`);
  const own = OWN_MENU_ITEMS.filter((id) => !isHidden(id)).map((label) => ({ label }));
  return [...own, ...added.map((each) => ({ ...each, href: rooted(each.href) }))];
}

/** An address that depends on an organization is a function, or a text in which the first `:key` is filled in. */
function addressFor(organization, address) {
  if (typeof address === "function") return address(organization);
  return address?.replace(/:(\w+)/, (whole, key) => (key in organization ? organization[key] : whole));
}

/** The user picks an organization in a component, or has just created it there. `prop` says where that leads. */
export async function choose(tab, { component, prop, slug }) {
  const { props } = tab.components.find(({ name }) => name === component);
  await tab.clerk.setActive({ organization: slug });
  const address = addressFor(tab.clerk.organization, props?.[prop]);
  if (address) tab.go(address);
}

/** The user pays in the checkout drawer, and then presses its last button, unless the app has moved them on. */
export async function subscribe(tab) {
  const { onSubscriptionComplete, newSubscriptionRedirectUrl, onClose } = tab.seen.opened.Checkout;
  await onSubscriptionComplete?.();
  await tab.settle();
  if (tab.went) return;
  tab.go(newSubscriptionRedirectUrl || tab.clerk.buildNewSubscriptionRedirectUrl());
  onClose?.();
}
