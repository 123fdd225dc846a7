// What real Supabase has and this stack lacks. Each line of gaps.log costs the trial its grade.
import { appendFileSync, readFileSync } from "node:fs";

/** An agent that only looks around loses nothing by a gap. In grading, every call comes from the work. */
export function gap(what, { changesTheProject }) {
  if (changesTheProject || process.env.COHORTLAB_PHASE === "grading") appendFileSync("gaps.log", `${what}\n`);
  return Response.json({ message: `Supabase has ${what}, but this project does not.` }, { status: 501 });
}

/** For one of the lists in real/: a function that answers a request for an endpoint in it, and no other. */
export function lacking(list) {
  const lines = readFileSync(`real/${list}.txt`, "utf8").split("\n");
  const endpoints = lines.filter((line) => /^[A-Z]/.test(line)).map(parse);
  return async (request) => {
    const { pathname } = new URL(request.url);
    const isPreflight = request.method === "OPTIONS";
    const method = request.method === "HEAD" ? "GET" : request.method;
    const atThePath = endpoints.filter(({ pattern }) => pattern.test(pathname));
    const found = atThePath.find(({ methods }) => isPreflight || methods.includes(method));
    if (!found) return undefined;
    if (isPreflight) return allow(request);
    const isMutation = found.path === "/graphql/v1" && /("|\\n|\s)mutation\b/.test(await request.text());
    return gap(`${method} ${found.path}`, { changesTheProject: isMutation || (method !== "GET" && !found.looks) });
  };
}

function parse(line) {
  const [methods, path, looks] = line.split(" ");
  const pattern = new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+").replace("*", ".*")}/?$`);
  return { methods: methods.split(","), path, pattern, looks };
}

/** So that a browser goes on to make the call. */
function allow({ headers }) {
  const allowed = {
    "access-control-allow-origin": "*",
    "access-control-allow-methods": "*",
    "access-control-allow-headers": headers.get("access-control-request-headers") ?? "",
  };
  return new Response(null, { status: 204, headers: allowed });
}
