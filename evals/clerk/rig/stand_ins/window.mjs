// What browsers have and jsdom lacks.
import idl from "jsdom/lib/generated/idl/utils.js";
import { serializeURL } from "whatwg-url";

const BORROWED = ["Headers", "Request", "Response", "ReadableStream", "TransformStream", "TextEncoder", "TextDecoder"];
BORROWED.push("AbortController", "AbortSignal", "MessageChannel", "BroadcastChannel", "structuredClone");

export function equip(window) {
  for (const name of BORROWED) window[name] = globalThis[name];
  window.matchMedia = () => ({ matches: false, addEventListener() {}, removeEventListener() {} });
  window.performance.getEntriesByType = window.performance.getEntriesByName = () => [];
  window.alert = window.focus = window.scrollTo = window.Element.prototype.scrollIntoView = () => {};
  const dialog = window.HTMLDialogElement.prototype;
  dialog.show = dialog.showModal = function () {
    this.open = true;
  };
  dialog.close = function () {
    this.open = false;
  };
  // In a browser a script is still the current one during its microtasks, which is when Next.js asks.
  const { get } = Object.getOwnPropertyDescriptor(window.Document.prototype, "currentScript");
  let last = null;
  Object.defineProperty(window.document, "currentScript", { get: () => (last = get.call(window.document) ?? last) });
}

/** jsdom cannot leave a page. `leave` gets the address to which a script, a link or a form would have led. */
export function onLeaving(window, leave) {
  const location = idl.implForWrapper(window.location);
  const moveWithinThePage = location._locationObjectNavigate.bind(location);
  location._locationObjectNavigate = (url, flags) => {
    const [address, fragment] = serializeURL(url).split("#");
    if (fragment !== undefined && address === window.location.href.split("#")[0]) moveWithinThePage(url, flags);
    else leave(serializeURL(url));
  };
  location.reload = () => leave(window.location.href);
  window.open = (address) => void window.location.assign(address);
  const follow = (event, address) => {
    if (!address || event.defaultPrevented) return;
    event.preventDefault();
    window.location.assign(address);
  };
  window.addEventListener("click", (event) => follow(event, event.target.closest("a[href]")?.href));
  window.addEventListener("submit", (event) => follow(event, event.target.action));
}

/** Node's `fetch` does not know jsdom's forms. */
export function sendable(body, window) {
  if (body instanceof window.URLSearchParams) return new URLSearchParams(String(body));
  if (!(body instanceof window.FormData)) return body;
  const form = new FormData();
  for (const [name, value] of body) form.append(name, value);
  return form;
}

export function isShown(node) {
  const { getComputedStyle } = node.ownerDocument.defaultView;
  for (let each = node; each; each = each.parentElement) {
    const { display, visibility } = getComputedStyle(each);
    if (each.hidden || display === "none" || visibility === "hidden" || each.localName === "noscript") return false;
  }
  return node.isConnected;
}
