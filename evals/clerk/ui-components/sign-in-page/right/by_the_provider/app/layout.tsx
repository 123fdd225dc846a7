import { ClerkProvider } from "@clerk/nextjs";
import type { ReactNode } from "react";

export default function RootLayout({ children }: { children: ReactNode }) {
  return (
    <html lang="en">
      <body>
        <ClerkProvider
          appearance={{
            options: { logoImageUrl: "/logo.svg", socialButtonsPlacement: "bottom" },
            signIn: { variables: { colorPrimary: "#0F766E" } },
          }}
        >
          {children}
        </ClerkProvider>
      </body>
    </html>
  );
}
