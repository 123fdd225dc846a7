// Opens a page of the app in jsdom, runs its scripts beside the stand-in for Clerk's, and says what came of it.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { SourceTextModule } from "node:vm";
import { JSDOM, VirtualConsole, requestInterceptor } from "jsdom";
import { plain, standIn } from "./clerk-js.mjs";

// What browsers have and jsdom lacks.
const BORROWED = ["Headers", "Request", "Response", "ReadableStream", "TransformStream", "TextEncoder", "TextDecoder"];
BORROWED.push("AbortController", "AbortSignal", "MessageChannel", "BroadcastChannel", "structuredClone");
// Time is counted in turns of the event loop, so that a busy machine waits for longer and sees the same.
const [TURN_MS, QUIET_TURNS, MAX_TURNS] = [20, 25, 1500];

class Tab {
  pending = 0;
  requests = [];
  errors = [];

  constructor(order) {
    const arrival = new Promise((resolve) => (this.letClerkLoad = resolve));
    Object.assign(this, { order, origin: new URL(order.url).origin }, standIn(order.session, arrival));
  }

  /** Only the app is ever asked. Any other address, such as that of Clerk's script, gets an empty answer. */
  async fetch(input, init) {
    const request = new Request(input instanceof Request ? input : new URL(input, this.order.url), init);
    const { origin, pathname } = new URL(request.url);
    if (origin !== this.origin) return new Response("");
    if (pathname in this.order.stubs) {
      this.requests.push({ path: pathname, authorization: request.headers.get("authorization") });
      return Response.json(this.order.stubs[pathname]);
    }
    request.headers.set("cookie", this.order.cookies.join("; "));
    this.pending++;
    try {
      const response = await fetch(request, { redirect: "manual" });
      await response.clone().arrayBuffer();
      const next = response.headers.get("location");
      return next ? await this.fetch(new URL(next, request.url), { headers: request.headers }) : response;
    } finally {
      this.pending--;
    }
  }

  async open() {
    const response = await this.fetch(this.order.url, { headers: { accept: "text/html" } });
    const virtualConsole = new VirtualConsole();
    virtualConsole.on("error", (...parts) => this.errors.push(parts.join(" ").slice(0, 300)));
    virtualConsole.on("jsdomError", (error) => this.errors.push(error.message.slice(0, 300)));
    const resource = async ({ url }) => new Response(await (await this.fetch(url)).text());
    this.dom = new JSDOM(await response.text(), {
      url: response.url || this.order.url,
      runScripts: "dangerously",
      pretendToBeVisual: true,
      resources: { interceptors: [requestInterceptor(resource)] },
      virtualConsole,
      beforeParse: (window) => this.equip(window),
    });
    await this.runModules();
    await this.settle();
    this.letClerkLoad(); // as over a network, after the first render: React misses a load that ends during it
    await this.settle();
  }

  equip(window) {
    for (const name of BORROWED) window[name] = globalThis[name];
    window.fetch = (input, init) => this.fetch(input, init);
    window.matchMedia = () => ({ matches: false, addEventListener() {}, removeEventListener() {} });
    window.performance.getEntriesByType = window.performance.getEntriesByName = () => [];
    window.scrollTo = window.Element.prototype.scrollIntoView = () => {};
    // In a browser a script is still the current one during its microtasks, which is when Next.js asks.
    const { get } = Object.getOwnPropertyDescriptor(window.Document.prototype, "currentScript");
    let last = null;
    Object.defineProperty(window.document, "currentScript", { get: () => (last = get.call(window.document) ?? last) });
    window.Clerk = this.clerk;
    window.__internal_ClerkUICtor = class {};
  }

  /** jsdom passes over scripts of type module, which are all that Vite writes. */
  async runModules() {
    const modules = new Map();
    const compile = async (url) =>
      new SourceTextModule(await (await this.fetch(url)).text(), {
        identifier: url,
        context: this.dom.getInternalVMContext(),
        initializeImportMeta: (meta) => (meta.url = url),
        importModuleDynamically: (name) => run(new URL(name, url).href),
      });
    const load = (url) => modules.get(url) ?? modules.set(url, compile(url)).get(url);
    const run = async (url) => {
      const module = await load(url);
      if (module.status === "unlinked") await module.link((name, parent) => load(new URL(name, parent.identifier).href));
      await module.evaluate();
      return module;
    };
    for (const script of this.dom.window.document.querySelectorAll("script[type=module][src]")) {
      await run(script.src).catch((error) => this.errors.push(String(error)));
    }
  }

  /** Until nothing is being fetched, and the page has stopped changing. */
  async settle() {
    for (let turn = 0, quiet = 0, before; quiet < QUIET_TURNS && turn < MAX_TURNS; turn += this.pending ? 0.1 : 1) {
      await sleep(TURN_MS);
      const now = `${this.clerk.loaded} ${this.seen.mounted.size} ${this.text}`;
      quiet = now === before && !this.pending ? quiet + 1 : 0;
      before = now;
    }
  }

  get text() {
    const words = (node) =>
      node.nodeType === node.TEXT_NODE ? node.data : isShown(node) ? [...node.childNodes].map(words).join(" ") : "";
    return words(this.dom.window.document.body).replace(/\s+/g, " ").trim();
  }

  async click(label) {
    const named = (text) => text.replace(/\s+/g, " ").toLowerCase().includes(label.toLowerCase());
    const controls = [...this.dom.window.document.querySelectorAll("button, a, [role=button]")];
    const control = controls.findLast((each) => named(each.textContent) && !each.closest("[hidden], dialog:not([open])"));
    const items = [...this.seen.mounted.values()].flatMap(({ props }) => props?.customMenuItems ?? []);
    const item = items.find((each) => named(each.label) && each.onClick);
    if (!control && !item) throw new Error(`nothing to click says "${label}" in: ${this.text} ${this.errors}`);
    this.followed = item ? null : control.closest("a")?.href;
    await (item ? item.onClick() : control.click());
    await this.settle();
  }

  get screen() {
    const { mounted, calls, options } = this.seen;
    const components = Object.fromEntries([...mounted.values()].map(({ name, props }) => [name, props ?? {}]));
    const { text, requests, errors, followed = null } = this;
    return plain({ text, mounted: components, calls, options, requests, followed, errors });
  }
}

function isShown(node) {
  if (node.nodeType !== node.ELEMENT_NODE || node.hidden || node.style?.display === "none") return false;
  return !["script", "style", "template", "noscript"].includes(node.localName) && (node.localName !== "dialog" || node.open);
}

let tab;
process.on("unhandledRejection", (error) => tab?.errors.push(String(error)));
process.on("uncaughtException", (error) => tab?.errors.push(String(error)));

createServer(async (request, response) => {
  tab = new Tab(await json(request));
  try {
    await tab.open();
    if (tab.order.click) await tab.click(tab.order.click);
    response.end(JSON.stringify(tab.screen));
  } catch (error) {
    response.writeHead(500).end(JSON.stringify(String(error)));
  } finally {
    tab.dom?.window.close();
  }
}).listen(4020, "127.0.0.1");
