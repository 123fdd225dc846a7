// A browser with one tab. Each request opens a page or acts on the open one, and is answered with what it then shows.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { choose, subscribe } from "./prebuilt.mjs";
import { Tab } from "./tab.mjs";

let tab;
process.on("unhandledRejection", (error) => tab?.complain(String(error)));
process.on("uncaughtException", (error) => tab?.complain(String(error)));

const actions = {
  async "/open"(order) {
    tab?.window?.close();
    tab = new Tab(order, await (await fetch("http://127.0.0.1:4010/grader/state")).json());
    await tab.open();
  },
  "/click": (order) => tab.click(order),
  "/choose": (order) => choose(tab, order),
  "/subscribe": () => subscribe(tab),
};
const withoutElements = (_, value) => (value?.$$typeof || value?.nodeType ? undefined : value);

createServer(async (request, response) => {
  try {
    await actions[request.url](await json(request));
    await tab.settle();
    response.end(JSON.stringify(tab.screen, withoutElements));
  } catch (error) {
    tab?.complain(String(error));
    response.writeHead(500).end(JSON.stringify(String(error)));
  }
}).listen(4020, "127.0.0.1");
