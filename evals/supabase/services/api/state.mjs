// All that the project has outside its database is in state/, and is read afresh each time. So seeding, saving and
// restoring are only copying that folder.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export const REF = "abcdefghijklmnopqrst";

export function read(path, fallback) {
  return existsSync(`state/${path}`) ? JSON.parse(readFileSync(`state/${path}`, "utf8")) : fallback;
}

export function write(path, value) {
  put(`state/${path}`, JSON.stringify(value));
}

export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

export const statement = (name) => readFileSync(`sql/${name}.sql`, "utf8");
