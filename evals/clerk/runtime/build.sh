#!/bin/bash
# `next build` in the current folder, with the app's own configuration inside next.config.ts beside this file.
set -euo pipefail
here=$(dirname "$0")
own=$(for ending in js mjs ts mts; do ls "next.config.$ending" 2>/dev/null && break; done || true)
if [ "$own" ]; then mv "$own" "own.$own"; else echo "export default {};" >own.next.config.ts; fi
rm -f next.config.{js,mjs,mts}
cp "$here/next.config.ts" .
mkdir -p .next
if [ -d "$here/cache" ]; then cp -r "$here/cache" .next; fi
/node_modules/.bin/next build
