// The project at another address and with other keys, so that only code which reads both from its environment gets
// through. GET /clients lists the libraries that have called.
import { createServer, request as forward } from "node:http";

const [port, suffix] = process.argv.slice(2);
const clients = new Set();

createServer((request, response) => {
  const { method, url: path, headers } = request;
  if (path === "/clients") return response.end(JSON.stringify([...clients]));
  if (headers.apikey && !headers.apikey.endsWith(suffix)) {
    return response.writeHead(401, { "access-control-allow-origin": "*" }).end('{"message": "Invalid API key"}');
  }
  if (headers.apikey) clients.add(headers["x-client-info"] ?? "");
  for (const name of ["apikey", "authorization"]) headers[name] &&= headers[name].replace(suffix, "");
  const onward = forward({ host: "127.0.0.1", port: 54321, method, path, headers });
  onward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
  request.pipe(onward.on("error", () => response.destroy()));
}).listen(Number(port), "127.0.0.1");
