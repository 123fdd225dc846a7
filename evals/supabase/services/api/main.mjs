// One process for three ports: the project's API, the Management API, and the shim's switch for the first.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gateway } from "./gateway.mjs";
import { management } from "./management.mjs";

/** A Node server for a function from Request to Response. */
function serve(handle) {
  return createServer(async (incoming, outgoing) => {
    try {
      const { method, headers, url } = incoming;
      const content = await buffer(incoming);
      const body = content.length ? content : undefined;
      const response = await handle(new Request(`http://${headers.host}${url}`, { method, headers, body }));
      const answer = Buffer.from(await response.arrayBuffer());
      outgoing.writeHead(response.status, [...response.headers].flat()).end(answer);
    } catch (error) {
      outgoing.writeHead(500, { "content-type": "application/json" }).end(JSON.stringify({ message: error.message }));
    }
  });
}

const listen = (server, port) => new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
const project = serve(gateway);
const orders = {
  "/status": () => {},
  "/start": () => project.listening || listen(project, 54321),
  "/stop": () => project.close().closeAllConnections(),
};

// The agent's SQL can end any connection of this process. That must fail a request, and never the service.
process.on("uncaughtException", console.error);

if (process.env.EVAL_PROJECTRUNNING !== "false" || process.env.COHORTLAB_PHASE === "grading") await orders["/start"]();
await listen(
  createServer(async ({ url }, response) => response.end(void (await orders[url]?.()))),
  54329,
);
await listen(serve(management), 7070);
