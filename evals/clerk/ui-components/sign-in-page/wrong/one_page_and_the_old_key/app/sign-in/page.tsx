import { SignIn } from "@clerk/nextjs";

const appearance = {
  variables: { colorPrimary: "#0f766e" },
  layout: { logoImageUrl: "/logo.svg", socialButtonsPlacement: "bottom" },
};

export default function SignInPage() {
  return <SignIn appearance={appearance} />;
}
