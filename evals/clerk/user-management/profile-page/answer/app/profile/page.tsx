import { auth, currentUser } from "@clerk/nextjs/server";

export default async function Profile() {
  const user = await currentUser();
  if (!user) return (await auth()).redirectToSignIn();
  const { team } = user.publicMetadata;
  return (
    <main>
      <h1>{user.fullName}</h1>
      <p>{user.primaryEmailAddress?.emailAddress}</p>
      {typeof team === "string" && <p>Team: {team}</p>}
    </main>
  );
}
