// Lets a grader call supabase-js: each request names a caller, and an expression to evaluate on that caller's client.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createClient } from "@supabase/supabase-js";

createServer(async (request, response) => {
  const { url, key, token, call, args } = await json(request);
  const options = token ? { accessToken: async () => token } : { auth: { autoRefreshToken: false } };
  const { data, error } = await new Function("supabase", "args", `return supabase.${call}`)(
    createClient(url, key, options),
    args,
  );
  response.end(JSON.stringify({ data, error: error && { code: error.code, message: error.message } }));
}).listen(Number(process.argv[2]), "127.0.0.1");
