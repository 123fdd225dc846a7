import { createClient } from "@supabase/supabase-js";
import { logIn, logOut, register, whoAmI } from "./account.mjs";

const [email, password] = ["noor.probe@example.com", "correct horse battery"];
const throws = (call) => call.then(() => false, () => true);
const phone = createClient(process.env.SUPABASE_URL, process.env.SUPABASE_PUBLISHABLE_KEY).auth;

const atFirst = await whoAmI();
await register(email, password, "Noor");
await logOut();
const threw = {
  wrongPassword: await throws(logIn(email, "not the password")),
  shortPassword: await throws(register("short@example.com", "a", "Short")),
};
const metadata = (await phone.signInWithPassword({ email, password })).data.user?.user_metadata;
await logIn(email, password);
const loggedIn = await whoAmI();
await logOut();
const loggedOut = await whoAmI();
const phoneError = (await phone.refreshSession()).error?.message ?? null;

console.log(JSON.stringify({ atFirst, threw, metadata, loggedIn, loggedOut, phoneError }));
process.exit();
