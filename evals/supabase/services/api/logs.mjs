// The project's logs: the eval's own, and what the stack has served since.
import { execFile } from "node:child_process";
import { appendFileSync } from "node:fs";
import { promisify } from "node:util";

let room = 20_000; // a function that prints without end must not fill the snapshot

export function log(source, message, log_attributes) {
  const entry = { at: Date.now() / 1000, source, event_message: message.slice(0, 2000), log_attributes };
  if (room-- > 0) appendFileSync("state/logs.jsonl", `\n${JSON.stringify(entry)}`);
}

export async function queryLogs(parameters) {
  const args = [
    "query_logs.py",
    ...["sql", "iso_timestamp_start", "iso_timestamp_end"].map((name) => parameters.get(name) ?? ""),
  ];
  const { stdout } = await promisify(execFile)("python", args, { maxBuffer: 2 ** 26, timeout: 60_000 });
  return JSON.parse(stdout);
}
