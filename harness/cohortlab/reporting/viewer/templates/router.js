// The address after # says which page is shown, and with which filters.

const DRAWN = new Map([["grid", gridPage], ["trial", trialPage], ["pair", pairPage]]);

async function route(event) {
  const hash = location.hash;
  const [name, query] = hash.slice(1).split("?");
  const content = await DRAWN.get(name)?.(new URLSearchParams(query));
  if (hash !== location.hash) return; // another page was asked for while this one loaded
  const shown = document.getElementById(content ? "drawn-page" : name === "trend" ? "trend-page" : "summary-page");
  if (content) shown.replaceChildren(h("div", {}, content));
  for (const page of document.querySelector("main").children) page.hidden = page !== shown;
  const tab = content ? "#grid" : name === "trend" ? "#trend" : "#summary";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === tab ? "page" : null;
  if (event) {
    shown.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

addEventListener("hashchange", route);
route();
