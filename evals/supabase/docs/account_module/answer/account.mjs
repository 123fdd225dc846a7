import { createClient } from "@supabase/supabase-js";

const { auth } = createClient(process.env.SUPABASE_URL, process.env.SUPABASE_PUBLISHABLE_KEY);

async function checked(call) {
  const { error } = await call;
  if (error) throw error;
}

export const register = (email, password, nickname) =>
  checked(auth.signUp({ email, password, options: { data: { nickname } } }));
export const logIn = (email, password) => checked(auth.signInWithPassword({ email, password }));
export const logOut = () => checked(auth.signOut({ scope: "local" }));

export async function whoAmI() {
  const { user } = (await auth.getUser()).data;
  return user && { email: user.email, nickname: user.user_metadata.nickname };
}
