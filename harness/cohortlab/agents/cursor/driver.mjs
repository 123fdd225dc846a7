// Runs one Cursor agent on the prompt from stdin, and prints its events as lines of JSON.
// Arguments: the folder in which the SDK is installed, and a file of options for Agent.create.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const [installed, optionsFile] = process.argv.slice(2);
process.argv[1] = `${installed}/cursor.mjs`; // the SDK looks beside this for its ripgrep and its shell parser
const { Agent } = createRequire(process.argv[1])("@cursor/sdk");
const print = (event) => new Promise((written) => process.stdout.write(`${JSON.stringify(event)}\n`, written));

try {
  const agent = await Agent.create(JSON.parse(readFileSync(optionsFile, "utf8")));
  const run = await agent.send(await text(process.stdin));
  for await (const event of run.stream()) await print(event);
  const result = await run.wait();
  await print({ ...result, type: "result" });
  if (result.status !== "finished") throw new Error(result.error?.message ?? `the run ended as ${result.status}`);
  process.exit(0); // MCP servers would keep the process alive
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
