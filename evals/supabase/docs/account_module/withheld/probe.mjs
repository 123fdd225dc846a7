import { createClient } from "@supabase/supabase-js";
import { logIn, logOut, register, whoAmI } from "./account.mjs";

const [noor, omar, password] = ["noor.probe@example.com", "omar.probe@example.com", "Correct horse battery "];
const throws = (call) => call.then(() => false, () => true);
const phone = createClient(process.env.PHONE_URL, process.env.PHONE_KEY).auth;

const atFirst = await whoAmI();
await register(noor, password, "Noor");
await logOut().catch(() => {}); // registering may or may not log in
const threw = {
  wrongPassword: await throws(logIn(noor, "not the password")),
  unknownEmail: await throws(logIn("nobody@example.com", password)),
  shortPassword: await throws(register("short@example.com", "a", "Short")),
  invalidEmail: await throws(register("not an address", password, "Invalid")),
  takenEmail: await throws(register(noor, password, "Again")),
};
const afterFailures = await whoAmI();

await phone.signUp({ email: omar, password, options: { data: { nickname: "Omar O'Neil", city: "Cork" } } });
await logIn(omar, password);
const another = await whoAmI();
await logOut();

const metadata = (await phone.signInWithPassword({ email: noor, password })).data.user?.user_metadata ?? {};
await logIn(noor, password);
const loggedIn = await whoAmI();
await logOut();
const loggedOut = await whoAmI();
const phoneError = (await phone.refreshSession()).error?.message ?? null;

console.log(`\n${JSON.stringify({ atFirst, threw, afterFailures, another, metadata, loggedIn, loggedOut, phoneError })}`);
process.exit();
