// /rest/v1: @supabase/lite, corrected where it differs from PostgREST. The corrections replace methods of lite's
// connection, and tests/test_supabase.py shows that they take effect.
import { AsyncLocalStorage } from "node:async_hooks";
import { gap } from "./gaps.mjs";
import { asText, open } from "./lite.mjs";
import { statement } from "./state.mjs";

// PostgREST's statuses for the errors that lite reports as its own, with 500 and without their code.
const KNOWN_TO_LITE = /^(PGRST|PT|21|22|42|53|55|2350[235]|25006)/;
const STATUSES = [
  [/^(08|57P01)/, 503],
  [/^(0L|0P|28)/, 403],
  [/^P0001/, 400],
  [/^(09|25|2D|38|39|3B|40|54|57|58|F0|HV|P0|XX)/, 500],
  [/^/, 400],
];
const current = new AsyncLocalStorage();
let app, knownSchema;

export async function rest(request) {
  const bearer = request.headers.get("authorization")?.replace(/^Bearer /i, "");
  const parts = bearer?.split(".").length;
  if (bearer && !bearer.startsWith("sb_") && parts !== 3) {
    const message = `Expected 3 parts in JWT; got ${parts}`;
    return Response.json({ code: "PGRST301", details: null, hint: null, message }, { status: 401 });
  }
  const { connection } = await (app ??= corrected(open("authenticator"))).init();
  const [{ version }] = await connection.driver.unsafe(statement("schema_version"));
  if (version !== knownSchema) await connection.clearSchemaCache();
  knownSchema = version;
  const response = await current.run(request, () => app.fetch(request));
  const isRoot = request.method === "GET" && /^\/rest\/v1\/?$/.test(new URL(request.url).pathname);
  return isRoot && response.ok ? gap("GET /rest/v1/", { changesTheProject: false }) : response;
}

function corrected(lite) {
  const { connection } = lite;
  const resolve = connection.onPostgrestAST.bind(connection);
  connection.onPostgrestAST = async (query) =>
    withTypedValues(await resolve(query), await connection.introspect({ useCache: true }));
  connection.applyJwtSessionContext = becomeTheCaller;
  connection.normalizeDbError = withItsStatus;
  return lite;
}

/** PostgREST hands a value's JSON to its type, so `[1,0,0]` is a vector. lite's driver would send `1,0,0`. */
function withTypedValues(query, { columns, functions }) {
  const schema = query.schema ?? "public";
  const typed = (row, typeOf, json) =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, forType(value, typeOf(name), json)]));
  if (query.httpMethod === "POST" && isObject(query.args)) {
    const overloads = functions.filter((each) => each.schema === schema && each.name === query.function);
    const called = overloads.find((each) => Object.keys(query.args).every((name) => each.arg_names.includes(name)));
    const typeOf = (name) => called.arg_types[called.arg_names.indexOf(name)];
    if (called) query.args = typed(query.args, typeOf, JSON.stringify);
  } else if (query.from && query.values) {
    const own = columns.filter((each) => each.schema === schema && each.table === query.from);
    const typeOf = (name) => own.find((each) => each.name === name)?.type;
    // In a bulk insert, a column that only some rows name is null in the others, unless defaults were asked for.
    const { columns: named = [], missing } = query.$meta ?? {};
    const nulls = Object.fromEntries(missing === "default" ? [] : named.map((name) => [name, null]));
    const twice = (value) => JSON.stringify(JSON.stringify(value)); // lite decodes a string for a JSON column once
    const row = (each) => (isObject(each) ? typed({ ...nulls, ...each }, typeOf, twice) : each);
    query.values = Array.isArray(query.values) ? query.values.map(row) : row(query.values);
  }
  return query;
}

const isObject = (value) => value?.constructor === Object;

function forType(value, type = "", json) {
  if (value === null) return value;
  if (/^jsonb?$/.test(type)) return json(value);
  return typeof value === "object" && !/^_|^ARRAY$|\[\]$/i.test(type) ? asText(value) : value;
}

/** The settings that PostgREST makes. lite makes `request.jwt.claim.sub` too, which Supabase no longer has. */
function becomeTheCaller(transaction, { auth }) {
  const { method, url, headers } = current.getStore();
  const parameters = [
    auth.role,
    JSON.stringify(auth.jwt ?? { role: auth.role }),
    method,
    new URL(url).pathname.replace("/rest/v1", ""),
    JSON.stringify(Object.fromEntries(headers)),
  ];
  const sql = statement("become_the_caller");
  return transaction.executeQuery({ sql, parameters, query: { kind: "RawNode", sqlFragments: [sql], parameters: [] } });
}

/** In the form that `raise sqlstate 'PGRST'` takes, which lite answers as it is told. */
function withItsStatus(error) {
  if (!error.severity || KNOWN_TO_LITE.test(error.code)) return error;
  const { code, message, detail: details, hint } = error;
  const [, status] = STATUSES.find(([pattern]) => pattern.test(code));
  const body = JSON.stringify({ code, message, details, hint });
  return { code: "PGRST", message: body, detail: JSON.stringify({ status, headers: {} }) };
}
