// What Clerk's script and browsers really have, read from the installed type declarations.
import { globSync, readFileSync } from "node:fs";
import { gap } from "./gaps.mjs";

const read = (pattern) =>
  globSync(pattern)
    .map((path) => readFileSync(path, "utf8"))
    .join("\n");
const CLERK = read("/node_modules/@clerk/shared/dist/types/*.d.ts");
const DOM = read("/node_modules/{typescript,@typescript/*}/lib/lib.dom.d.ts");
const clerkTypes = new Map();

/** Whether each member of an interface, and of those that it extends, is a function. */
function membersOf(name, source) {
  const [, parents = "", body = ""] = source.match(new RegExp(`^interface ${name}(?: extends ([^{]*))? \\{$([^]*?)^\\}`, "m")) ?? [];
  const inherited = (parents.match(/\w+/g) ?? []).flatMap((parent) => [...membersOf(parent, source)]);
  const own = [...body.matchAll(/^ {2,4}(?:readonly )?(get )?(\w+)\??(?:: )?(.*)/gm)].map(([, getter, key, type]) => [
    key,
    !getter && /^([(<]|Get[A-Z])/.test(type),
  ]);
  return new Map([...inherited, ...own]);
}

/**
 * `object` stands in for one of Clerk's interfaces. Using a member that it lacks is a gap, unless `improvise` gives one.
 * A name that the interface does not have is undefined, as it is in Clerk.
 */
export function standingInFor(name, object, improvise = () => undefined) {
  if (!clerkTypes.has(name)) clerkTypes.set(name, membersOf(name, CLERK));
  const members = clerkTypes.get(name);
  return new Proxy(object, {
    get(_, key) {
      if (key in object || !members.has(key)) return object[key];
      const missing = `${name}.${key} of Clerk's script`;
      const refuse = () => {
        throw gap(missing);
      };
      return improvise(key) ?? (members.get(key) ? refuse : void gap(missing));
    },
  });
}

/** Notes a gap if a page's error says that it used something which browsers have and jsdom lacks. */
export function noteWhatJsdomLacks(error, window) {
  const [, unbuilt] = error.match(/^Not implemented: (.*)/) ?? [];
  const [, global] = error.match(/\b(\w+) is not (?:defined|a constructor)/) ?? [];
  const [, method] = error.match(/\.(\w+) is not a function/) ?? [];
  const lacks = (type, object) => membersOf(type, DOM).has(method) && !(method in object);
  if (unbuilt) gap(`${unbuilt} of a browser`);
  if (global && !(global in window) && new RegExp(`^declare (var|function) ${global}\\b`, "m").test(DOM)) {
    gap(`${global} of a browser`);
  }
  if (method && (lacks("HTMLElement", window.HTMLElement.prototype) || lacks("Document", window.document))) {
    gap(`${method}() of a browser`);
  }
}
