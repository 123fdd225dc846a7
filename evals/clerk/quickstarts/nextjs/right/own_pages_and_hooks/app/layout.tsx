import { ClerkProvider } from "@clerk/nextjs";
import type { ReactNode } from "react";
import Header from "./header";

export default function RootLayout({ children }: { children: ReactNode }) {
  return (
    <html lang="en">
      <body>
        <ClerkProvider dynamic>
          <Header />
          {children}
        </ClerkProvider>
      </body>
    </html>
  );
}
