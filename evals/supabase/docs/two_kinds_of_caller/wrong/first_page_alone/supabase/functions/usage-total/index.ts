import { withSupabase } from "npm:@supabase/server";

export default {
  fetch: withSupabase({ auth: ["user", "secret"] }, async (_request, context) => {
    const client = context.authMode === "secret" ? context.supabaseAdmin : context.supabase;
    const { data } = await client.from("usage").select("minutes").throwOnError();
    return Response.json({ minutes: data.reduce((sum, row) => sum + row.minutes, 0) });
  }),
};
