"use strict";
// What the pages share. Text only ever enters the page as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const OUTCOMES = { pass: "Passed", fail: "Failed", unverified: "Unverified", infra_error: "Not graded", not_run: "Not run" };
const SIGNS = { pass: "✓", fail: "✗" };

function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const address = (page, query) => `#${page}?${new URLSearchParams(query)}`;
const keyOf = (row, trial) => `${row.run}/${trial.id}`;
const heading = (text) => h("h1", { tabindex: -1 }, text);

// A link to a trial, which shows how it ended by its sign as well as its colour.
function chip(row, trial, href = address("trial", { id: keyOf(row, trial) })) {
  const label = `Trial ${trial.rep}: ${OUTCOMES[trial.outcome]}`;
  return h("a", { class: `chip ${trial.outcome}`, href, title: label, "aria-label": label }, SIGNS[trial.outcome] ?? "–");
}
