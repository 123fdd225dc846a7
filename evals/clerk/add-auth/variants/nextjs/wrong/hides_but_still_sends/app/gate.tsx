"use client";
export { Show } from "@clerk/nextjs";
