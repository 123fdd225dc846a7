// One page of the app in jsdom, with its scripts running beside the stand-in for Clerk's.
import { setTimeout as sleep } from "node:timers/promises";
import { SourceTextModule } from "node:vm";
import { JSDOM, VirtualConsole, requestInterceptor } from "jsdom";
import { standIn } from "./clerk-js.mjs";
import { noteWhatJsdomLacks } from "./declared.mjs";
import { appearanceOf, isDrawn, menuOf } from "./prebuilt.mjs";
import { equip, isShown, onLeaving, sendable } from "./window.mjs";

// Time is counted in turns of the event loop, so that a busy machine waits for longer and sees the same.
const [TURN_MS, QUIET_TURNS, MAX_TURNS] = [20, 25, 1500];
const MAX_REDIRECTS = 20;

export class Tab {
  pending = 0;
  requests = [];
  errors = [];
  left = null;

  /** `state` is what the stand-in for the Backend API holds. */
  constructor(order, state) {
    this.arrival = new Promise((resolve) => (this.letClerkLoad = resolve));
    Object.assign(this, { order, state, origin: new URL(order.url).origin });
    Object.assign(this, standIn(this));
  }

  /** Only the app is ever asked. Any other address, such as that of Clerk's script, gets an empty answer. */
  async fetch(input, init, redirects = 0) {
    const request = new Request(input instanceof Request ? input : new URL(input, this.order.url), init);
    const { origin, pathname } = new URL(request.url);
    if (origin !== this.origin) return Object.defineProperty(new Response(""), "url", { value: request.url });
    if (pathname in this.order.stubs) {
      this.requests.push({ path: pathname, authorization: request.headers.get("authorization") });
      return Response.json(this.order.stubs[pathname]);
    }
    if (redirects > MAX_REDIRECTS) throw new Error(`${pathname} redirects without end`);
    request.headers.set("cookie", this.order.cookies.join("; "));
    this.pending++;
    try {
      const response = await fetch(request, { redirect: "manual" });
      await response.clone().arrayBuffer();
      const next = response.headers.get("location");
      return next ? await this.fetch(new URL(next, request.url), { headers: request.headers }, redirects + 1) : response;
    } finally {
      this.pending--;
    }
  }

  async open() {
    const response = await this.fetch(this.order.url, { headers: { accept: "text/html" } });
    const virtualConsole = new VirtualConsole();
    virtualConsole.on("error", (...parts) => this.complain(parts.join(" ")));
    virtualConsole.on("jsdomError", (error) => this.complain(error.message));
    const resource = async (request) => {
      const answer = await this.fetch(request.url, { headers: [...request.headers] });
      return new Response(await answer.text(), { status: answer.status });
    };
    this.dom = new JSDOM(await response.text(), {
      url: response.url || this.order.url,
      runScripts: "dangerously",
      pretendToBeVisual: true,
      resources: { interceptors: [requestInterceptor(resource)] },
      virtualConsole,
      beforeParse: (window) => this.adopt(window),
    });
    await this.runModules();
    await this.settle();
    this.letClerkLoad(); // as over a network, after the first render: React misses a load that ends during it
  }

  adopt(window) {
    this.window = window;
    equip(window);
    onLeaving(window, (address) => (this.left ??= address));
    window.fetch = (input, init) => this.fetch(input, init?.body ? { ...init, body: sendable(init.body, window) } : init);
    window.Clerk = this.clerk;
    window.__internal_ClerkUICtor = class {};
  }

  complain(error) {
    this.errors.push(error.slice(0, 300));
    if (this.window) noteWhatJsdomLacks(error, this.window);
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
    for (const script of this.window.document.querySelectorAll("script[type=module][src]")) {
      await run(script.src).catch((error) => this.complain(String(error)));
    }
  }

  /** Until nothing is being fetched, and the page has stopped changing. */
  async settle() {
    for (let turn = 0, quiet = 0, before; quiet < QUIET_TURNS && turn < MAX_TURNS; turn += this.pending ? 0.1 : 1) {
      await sleep(TURN_MS);
      const now = `${this.clerk.loaded} ${this.seen.mounted.size} ${this.went} ${this.window.document.body.textContent}`;
      quiet = now === before && !this.pending ? quiet + 1 : 0;
      before = now;
    }
  }

  go(address) {
    this.window.location.assign(address);
  }

  /** Where the reader has been taken: by a redirect, by the app's router, or out of the page. */
  get went() {
    const [here] = this.window.location.href.split("#");
    return this.left ?? (here === this.order.url ? null : here);
  }

  /** Those of Clerk's components that the reader can see. */
  get components() {
    const all = [...this.seen.mounted].map(([node, each]) => ({ node, ...each }));
    return all.filter(({ node, name }) => isDrawn(name, this.clerk) && isShown(node));
  }

  get menu() {
    const { name, props } = this.components.find((each) => each.name === "UserButton") ?? {};
    return name ? menuOf(this.window, props, appearanceOf(name, props, this.seen.options)) : [];
  }

  /** One of Clerk's components reads as its name in brackets. */
  textOf(element) {
    const names = new Map(this.components.map(({ node, name }) => [node, `[${name}]`]));
    const words = (node) => {
      if (node.nodeType === node.TEXT_NODE) return node.data;
      if (node.nodeType !== node.ELEMENT_NODE || !isShown(node)) return "";
      return ` ${names.get(node) ?? (node.matches("input") ? node.value : [...node.childNodes].map(words).join(""))} `;
    };
    return words(element).replace(/\s+/g, " ").trim();
  }

  async click({ label }) {
    const named = (text) => text.toLowerCase().includes(label.toLowerCase());
    const controls = this.window.document.querySelectorAll("button, a, [role=button], input[type=submit], input[type=button]");
    const control = [...controls].findLast((each) => named(this.textOf(each)));
    const item = this.menu.find((each) => named(each.label));
    if (!control && !item) throw new Error(`nothing to click says "${label}" in: ${this.screen.text} ${this.errors}`);
    if (!item) control.click();
    else if (item.href) this.go(item.href);
    else await item.onClick?.();
  }

  get screen() {
    const { components, requests, errors, went, menu } = this;
    const { opened, options } = this.seen;
    const { body } = this.window.document;
    const byName = (value) => Object.fromEntries(components.map(({ name, props }) => [name, value(name, props)]));
    return {
      text: this.textOf(body),
      headings: [...body.querySelectorAll("h1, h2, h3, h4, h5, h6, [role=heading]")].map((each) => this.textOf(each)),
      mounted: byName((_, props) => props ?? {}),
      appearance: { ...byName((name, props) => appearanceOf(name, props, options)), "*": appearanceOf("*", {}, options) },
      menu: Object.fromEntries(menu.map(({ label, href = null }) => [label.toLowerCase(), href])),
      ...{ opened, options, requests, went, errors },
    };
  }
}
