// Loaded into the app's server, so that a `fetch` of one of Clerk's own addresses reaches the stand-in.
const STAND_INS = {
  "https://api.clerk.com": "http://127.0.0.1:4010",
  "https://api.clerk.dev": "http://127.0.0.1:4010",
  "https://clerk.fieldnotes.test": "http://127.0.0.1:4010/frontend",
};
const { fetch } = globalThis;

globalThis.fetch = (input, init) => {
  const url = URL.parse(input.url ?? input);
  if (!STAND_INS[url?.origin]) return fetch(input, init);
  const address = STAND_INS[url.origin] + url.pathname + url.search;
  return fetch(input instanceof Request ? new Request(address, input) : address, init);
};
