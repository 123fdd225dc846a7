import { SignIn } from "@clerk/nextjs";

export default function SignInPage() {
  return (
    <SignIn
      appearance={{
        variables: { colorPrimary: "#0f766e" },
        options: { logoImageUrl: "/logo.svg", socialButtonsPlacement: "bottom" },
      }}
    />
  );
}
