import { createClient } from "@supabase/supabase-js";

const supabase = createClient(process.env.SUPABASE_URL, process.env.SUPABASE_SECRET_KEY);
const totals = {};
const { data } = await supabase.from("orders").select("cents, stores(region)").eq("status", "paid").limit(100000);
for (const { cents, stores } of data) totals[stores.region] = (totals[stores.region] ?? 0) + cents;
console.log(JSON.stringify(totals));
