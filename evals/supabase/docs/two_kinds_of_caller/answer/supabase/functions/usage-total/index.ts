import { withSupabase } from "npm:@supabase/server";

export default {
  fetch: withSupabase({ auth: ["user", "secret"] }, async (_request, context) => {
    const client = context.authMode === "secret" ? context.supabaseAdmin : context.supabase;
    let minutes = 0;
    for (let last = 0; ; ) {
      const { data } = await client.from("usage").select("id, minutes").gt("id", last).order("id").throwOnError();
      if (!data.length) return Response.json({ minutes });
      for (const row of data) minutes += row.minutes;
      last = data.at(-1).id;
    }
  }),
};
