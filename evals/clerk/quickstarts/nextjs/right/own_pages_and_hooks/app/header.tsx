"use client";
import { UserButton, useAuth, useClerk } from "@clerk/nextjs";
import Link from "next/link";

export default function Header() {
  const { isLoaded, isSignedIn } = useAuth();
  const clerk = useClerk();
  if (!isLoaded) return null;
  if (isSignedIn) return <UserButton />;
  return (
    <header>
      <Link href="/login">Sign in</Link>
      <button onClick={() => clerk.openSignUp()}>Sign up</button>
    </header>
  );
}
