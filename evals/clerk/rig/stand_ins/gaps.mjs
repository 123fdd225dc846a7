// Notes what the app asked for that the real thing has and a stand-in lacks. `gaps` in suite.toml prints the notes.
import { appendFileSync } from "node:fs";

/** Returns an error, for a stand-in that cannot go on. */
export function gap(what) {
  appendFileSync("/tmp/rig/gaps.txt", `${what}\n`);
  return new Error(`The stand-in lacks ${what}`);
}
