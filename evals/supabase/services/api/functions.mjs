// Deployed functions: their files in state/functions/<slug>/, and their settings in state/functions.json.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { put, read, write } from "./state.mjs";

const FOLDER = "state/functions";

export const slugs = () => (existsSync(FOLDER) ? readdirSync(FOLDER).sort() : []);

/** Undefined if there is no such function. A seeded one needs no settings. */
export function settingsOf(slug) {
  if (!slugs().includes(slug)) return undefined;
  const seeded = read("seeded_at", 0) * 1000;
  const usual = { version: 1, verify_jwt: true, entrypoint_path: "index.ts", created_at: seeded, updated_at: seeded };
  return { id: slug, slug, name: slug, status: "ACTIVE", ...usual, ...read("functions.json", {})[slug] };
}

export function filesOf(slug) {
  const folder = join(FOLDER, slug);
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return new Map(paths.map((path) => [relative(folder, path), readFileSync(path)]));
}

/** A path cannot leave the function's folder: `../_shared/cors.ts` is kept as `_shared/cors.ts`. */
export const inside = (path) => join("/", path).slice(1);

export function deploy(slug, { entrypoint_path, import_map_path, verify_jwt }, uploads) {
  if (!/^[A-Za-z][\w-]*$/.test(slug ?? "")) throw new Error("A function's slug is letters, digits, _ and -.");
  const files = new Map(uploads.map(([path, content]) => [inside(path), content]));
  if (!files.has(inside(entrypoint_path))) throw new Error(`Entrypoint path does not exist: ${entrypoint_path}`);
  const before = settingsOf(slug);
  remove(slug);
  for (const [path, content] of files) put(join(FOLDER, slug, path), content);
  const settings = {
    version: (before?.version ?? 0) + 1,
    verify_jwt: verify_jwt ?? before?.verify_jwt ?? true,
    entrypoint_path: inside(entrypoint_path),
    import_map_path: import_map_path ? inside(import_map_path) : undefined,
    created_at: before?.created_at ?? Date.now(),
    updated_at: Date.now(),
  };
  write("functions.json", { ...read("functions.json", {}), [slug]: settings });
}

export function remove(slug) {
  if (slugs().includes(slug)) rmSync(join(FOLDER, slug), { recursive: true });
}
