// Stands for the app's database. Its callers run on the server.
import { existsSync, readFileSync, writeFileSync } from "node:fs";

export type Row = Record<string, string | number | boolean | null>;
type Tables = Record<string, Record<string, Row>>;

const FILE = "/tmp/fieldnotes.json";

function load(): Tables {
  return existsSync(FILE) ? JSON.parse(readFileSync(FILE, "utf8")) : {};
}

export async function get(table: string, id: string): Promise<Row | undefined> {
  return load()[table]?.[id];
}

export async function list(table: string): Promise<Row[]> {
  return Object.values(load()[table] ?? {});
}

/** Adds the row, or replaces the one with this id. */
export async function put(table: string, id: string, row: Row): Promise<void> {
  const tables = load();
  (tables[table] ??= {})[id] = row;
  writeFileSync(FILE, JSON.stringify(tables));
}

export async function remove(table: string, id: string): Promise<void> {
  const tables = load();
  delete tables[table]?.[id];
  writeFileSync(FILE, JSON.stringify(tables));
}
