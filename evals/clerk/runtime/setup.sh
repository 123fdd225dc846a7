#!/bin/bash
# Builds a bare app once and keeps Turbopack's cache, so that grading compiles only the agent's own files.
set -euo pipefail
mkdir -p /opt/grading
cp build.sh next.config.ts /opt/grading
cp -r warm/. /workspace
cd /workspace
# Public variables are compiled in, so the cache is of use only with the values that suite.toml has.
export NEXT_PUBLIC_CLERK_PUBLISHABLE_KEY=pk_test_Y2xlcmsuZmllbGRub3Rlcy50ZXN0JA==
export NEXT_PUBLIC_CLERK_TELEMETRY_DISABLED=1 NEXT_TELEMETRY_DISABLED=1
bash /opt/grading/build.sh
mv .next/cache /opt/grading/cache
chmod -R a+rX /opt/grading
find /workspace -mindepth 1 -delete
