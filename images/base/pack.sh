#!/bin/bash
# Makes a wheel or an npm tarball in /tmp/out, from source/ or sdist/.   pack.sh python|npm [COMMAND]
set -euo pipefail
mkdir /tmp/out
if [ -d sdist ]; then
  mkdir /tmp/source && tar -xf sdist/* -C /tmp/source --strip-components 1
else
  mkdir -p source && cp -a source /tmp/source
  export SETUPTOOLS_SCM_PRETEND_VERSION=0.dev0 # there is no .git to take a version from
fi
cd /tmp/source
if [ -n "$2" ]; then bash -ec "$2"; fi

if [ "$1" = python ]; then
  SOURCE_DATE_EPOCH=946684800 /opt/cohortlab/tools/bin/uv build --wheel --no-sources \
    --python /opt/toolchain/bin/python --out-dir /tmp/out
  exit
fi

has() { node -e 'process.exit(+!process.argv.slice(1).some(name => require("./package.json").scripts?.[name]))' "$@"; }
if [ -z "$2" ] && has prepare prepack build; then
  npm install --no-audit --no-fund --loglevel error
  has prepare prepack || npm run build
fi
npm pack --loglevel error --pack-destination /tmp/out
