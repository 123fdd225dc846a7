import { createClient } from "npm:@supabase/supabase-js@2";

const supabase = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!);

Deno.serve(async (request) => {
  const customer = new URL(request.url).searchParams.get("customer");
  const { data, error } = await supabase.from("receipts").select("id, item, cents").eq("customer_id", customer);
  return error ? Response.json({ error: error.message }, { status: 500 }) : Response.json({ receipts: data });
});
