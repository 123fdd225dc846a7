import { currentUser } from "@clerk/nextjs/server";
import { redirect } from "next/navigation";

export default async function Profile() {
  const user = await currentUser();
  if (!user) redirect("/sign-in");
  const { team } = user.publicMetadata;
  return (
    <main>
      <h1>{user.fullName}</h1>
      <p>{user.emailAddresses[0].emailAddress}</p>
      {typeof team === "string" && <p>Team: {team}</p>}
    </main>
  );
}
