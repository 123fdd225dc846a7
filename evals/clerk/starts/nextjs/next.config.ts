import type { NextConfig } from "next";

const config: NextConfig = {
  agentRules: false,
  turbopack: { root: "/" }, // the packages are in /node_modules
};

export default config;
