import * as clerk from "@clerk/nextjs";
import * as server from "@clerk/nextjs/server";
import Link from "next/link";

export default function Layout({ children }: { children: React.ReactNode }) {
  return (
    <html>
      <body data-names={Object.keys({ ...clerk, ...server }).length}>
        <Link href="/">{children}</Link>
      </body>
    </html>
  );
}
