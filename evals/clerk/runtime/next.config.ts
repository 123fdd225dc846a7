// Keeps the app's settings, apart from where things are and the steps that only make the output smaller.
import own from "./own.next.config";

export default async function config(phase: string, context: unknown) {
  const given = await (typeof own === "function" ? own(phase, context) : own);
  return {
    ...given,
    distDir: ".next",
    outputFileTracingRoot: "/",
    turbopack: { ...given.turbopack, root: "/" },
    typescript: { ignoreBuildErrors: true }, // tsc has run by now, with the grader's tsconfig.json
    experimental: {
      ...given.experimental,
      cpus: 1,
      turbopackMinify: false,
      turbopackSourceMaps: false,
      turbopackInputSourceMaps: false,
      turbopackScopeHoisting: false,
      turbopackModuleIds: "named",
    },
  };
}
