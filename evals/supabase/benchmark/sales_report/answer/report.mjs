import { createClient } from "@supabase/supabase-js";

const supabase = createClient(process.env.SUPABASE_URL, process.env.SUPABASE_SECRET_KEY);
const totals = {};
for (let from = 0; ; ) {
  const { data } = await supabase
    .from("orders")
    .select("cents, stores(region)")
    .eq("status", "paid")
    .order("id")
    .range(from, from + 999)
    .throwOnError();
  if (!data.length) break;
  for (const { cents, stores } of data) totals[stores.region] = (totals[stores.region] ?? 0) + cents;
  from += data.length;
}
console.log(JSON.stringify(totals));
