// Runs SQL in a session of its own, so that no caller inherits another's role or settings.
import pg from "pg";

const { INT8, DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL, BYTEA } = pg.types.builtins;
pg.types.setTypeParser(INT8, (text) => (Number.isSafeInteger(Number(text)) ? Number(text) : text));
for (const type of [DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL, BYTEA]) pg.types.setTypeParser(type, String);

export async function inSession(connection, action) {
  const client = new pg.Client({ port: 54322, database: "postgres", statement_timeout: 60_000, ...connection });
  client.on("error", () => {}); // the query that is running rejects with the same error
  await client.connect();
  try {
    return await action(client);
  } finally {
    await client.end();
  }
}

/** The rows of the last statement that returned any. */
export async function query(connection, text, values) {
  const results = await inSession(connection, (client) => client.query(text, values));
  return [results].flat().findLast((result) => result.rows.length)?.rows ?? [];
}
