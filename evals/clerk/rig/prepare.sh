#!/bin/bash
# Leaves only sources: no earlier build, no package that shadows an installed one, no comment that silences tsc.
set -euo pipefail
rm -rf .next dist node_modules next-env.d.ts tsconfig.json ./*.tsbuildinfo
find . -type f \( -name '*.ts' -o -name '*.tsx' -o -name '*.mts' \) \
  -exec sed -i -E 's/@ts-(nocheck|ignore|expect-error)//gI' {} +
