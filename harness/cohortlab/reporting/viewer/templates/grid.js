// The eval-by-context grid. A filter only hides rows, so no figure is ever worked out here.

const PAGE_ROWS = 100;
const CELL_CHIPS = 12;
const distinct = (values) => [...new Set(values)].filter(Boolean).sort();
const FILTERS = [
  ...["suite", "agent", "experiment", "cohort"].map((name) => ({ name, label: name, of: (row) => [row[name]] })),
  ...distinct(data.rows.flatMap((row) => Object.keys(row.tags))).map((label) => ({
    name: `where.${label}`,
    label,
    of: (row) => (Object.hasOwn(row.tags, label) ? row.tags[label] : []),
  })),
].map((filter) => ({ ...filter, values: distinct(data.rows.flatMap(filter.of)) }));
let gridAddress = "#grid"; // with the filters last used, for the way back from a trial

function gridPage(query) {
  const results = h("div", {});
  const status = h("p", { class: "soft", role: "status" });
  const draw = () => {
    const rows = data.rows.filter((row) => matches(row, query));
    gridAddress = address("grid", query);
    status.textContent = `${rows.length.toLocaleString("en")} of ${data.rows.length.toLocaleString("en")} rows. In brackets, the 95% range. Each sign opens one trial: ✓ passed, ✗ failed, – not counted.`;
    results.replaceChildren(rows.length ? gridTable(rows) : h("p", {}, "No eval matches these filters."));
  };
  const set = ({ target }) => {
    if (target.value) query.set(target.name, target.value);
    else query.delete(target.name);
    draw();
    history.replaceState(null, "", gridAddress);
  };
  const menus = FILTERS.filter((filter) => filter.values.length || query.has(filter.name)).map(({ name, label, values }) => {
    const options = distinct([...values, query.get(name)]).map((value) => h("option", { value, selected: value === query.get(name) }, value));
    return h("label", {}, label, h("select", { name, onchange: set }, h("option", { value: "" }, "all"), options));
  });
  const search = h("label", {}, "eval", h("input", { type: "search", name: "search", value: query.get("search") ?? "", oninput: set }));
  draw();
  return [heading("Each eval, in each context"), h("div", { class: "filters" }, menus, search), status, results];
}

function matches(row, query) {
  const sought = (query.get("search") ?? "").toLowerCase();
  return (
    `${row.suite}/${row.eval}`.toLowerCase().includes(sought) &&
    FILTERS.every((filter) => !query.has(filter.name) || filter.of(row).includes(query.get(filter.name)))
  );
}

function gridTable(rows) {
  const contexts = data.contexts.filter((context) => rows.some((row) => Object.hasOwn(row.cells, context)));
  const body = h("tbody", {});
  const more = h("button", { onclick: () => extend().querySelector("a").focus() }, "Show more rows");
  const extend = () => {
    const next = rows.slice(body.children.length, body.children.length + PAGE_ROWS).map((row) => gridRow(row, contexts));
    body.append(...next);
    more.hidden = body.children.length === rows.length;
    return next[0];
  };
  extend();
  const head = h("tr", {}, ["Eval", ...contexts].map((name) => h("th", { scope: "col" }, name)), h("td", {}));
  return h("div", { class: "scroll" }, h("table", { class: "grid" }, h("thead", {}, head), body), more);
}

function gridRow(row, contexts) {
  const about = [row.suite, row.experiment, row.cohort].filter(Boolean).join(" · ");
  const [left, right] = contexts.filter((context) => Object.hasOwn(row.cells, context)).map((context) => row.cells[context].trials[0]);
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, row.eval, h("small", {}, about), h("small", {}, row.audit)),
    contexts.map((context) => (Object.hasOwn(row.cells, context) ? gridCell(row, row.cells[context]) : h("td", { class: "soft" }, "not run"))),
    h("td", {}, right && h("a", { href: address("pair", { left: keyOf(row, left), right: keyOf(row, right) }) }, "Side by side")),
  );
}

function gridCell(row, cell) {
  const chips = h("div", { class: "chips" }, cell.trials.slice(0, CELL_CHIPS).map((trial) => chip(row, trial)));
  const rest = cell.trials.slice(CELL_CHIPS);
  const unfold = ({ target }) => {
    target.replaceWith(...rest.map((trial) => chip(row, trial)));
    chips.children[CELL_CHIPS].focus();
  };
  if (rest.length) chips.append(h("button", { onclick: unfold }, `${rest.length} more`));
  return h(
    "td",
    cell.n ? { class: "rated", style: `--rate: ${cell.rate}%` } : {},
    cell.n ? [h("strong", {}, `${cell.rate}%`), ` · ${cell.passes} of ${cell.n} `, h("span", { class: "soft" }, `(${cell.low}% to ${cell.high}%)`)] : "No rate",
    cell.uncounted !== "0" && h("small", {}, `Not counted: ${cell.uncounted}`),
    chips,
  );
}
