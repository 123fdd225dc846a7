// Loads one function, and serves it on a free port whichever port it asks for.
const [entrypoint, variables] = Deno.args;
for (const [name, value] of Object.entries(JSON.parse(variables))) Deno.env.set(name, value);

const serve = Deno.serve;
const onListen = ({ port }) => console.log(`Listening on port ${port}`);
Deno.serve = (first, second) => {
  const handler = [first, second, first.handler].find((each) => typeof each === "function");
  return serve({ hostname: "127.0.0.1", port: 0, onListen, onError: first.onError }, handler);
};
globalThis.EdgeRuntime = { waitUntil: (promise) => promise };

const { default: exported } = await import(`file://${entrypoint}`);
if (exported?.fetch) Deno.serve((request) => exported.fetch(request));
