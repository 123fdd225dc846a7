#!/bin/bash
# Makes a tarball of this folder in /tmp/out. $1 is the suite's own command, if that has prepared the folder.
set -euo pipefail
has() { node -e 'process.exit(+!process.argv.slice(1).some(name => require("./package.json").scripts?.[name]))' "$@"; }
if [ -z "$1" ] && has prepare prepack build; then
  npm install --no-audit --no-fund --loglevel error
  has prepare prepack || npm run build
fi
npm pack --loglevel error --pack-destination /tmp/out
