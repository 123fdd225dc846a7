// Owns the trial's Postgres. Port 54320 takes the shim's orders; SQL as the superuser is on a private socket alone.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const DATA = "state/data";
const SUPERUSER = { host: "/tmp", user: "supabase_admin", options: "-c search_path=public,extensions" };
// A job that fired during grading would make the verdict depend on the clock.
const SETTINGS = `-c cron.launch_active_jobs=${process.env.COHORTLAB_PHASE !== "grading"}`;

const control = (...args) => spawnSync("pg_ctl", [...args, "--pgdata", DATA], { stdio: "ignore" }).status === 0;

const orders = {
  status: () => ({ running: control("status") }),
  start() {
    const fresh = !existsSync(DATA);
    if (fresh) execFileSync("bash", ["-c", `install -d -m 700 ${DATA} && cp -r /opt/supabase/pgdata/* ${DATA}`]);
    if (!control("status") && !control("start", "--log", "postgres.log", "--options", SETTINGS)) {
      throw new Error(`Postgres did not start: ${readFileSync("postgres.log", "utf8").slice(-1000)}`);
    }
    return { fresh };
  },
  stop() {
    // After an immediate stop, the next start recovers from the log.
    if (!control("stop", "--mode", "fast", "--timeout", "20")) control("stop", "--mode", "immediate");
    return {};
  },
  discard() {
    control("stop", "--mode", "immediate");
    rmSync("state", { recursive: true, force: true });
    return {};
  },
};

async function sql(request) {
  const { query } = await import("/opt/supabase/query.mjs");
  return query(SUPERUSER, await text(request));
}

function serve(actions) {
  return createServer(async (request, response) => {
    try {
      response.end(JSON.stringify(await actions[request.url.slice(1)](request)));
    } catch (error) {
      response.writeHead(500).end(error.message);
    }
  });
}

serve({ ...orders, sql }).listen("admin.sock", () => serve(orders).listen(54320, "127.0.0.1"));
