"use client";
import * as clerk from "@clerk/nextjs";
import * as experimental from "@clerk/nextjs/experimental";

export default function Page() {
  return Object.keys({ ...clerk, ...experimental }).length;
}
