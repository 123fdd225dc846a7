#!/bin/bash
# Makes a package in /tmp/out, from source/ or sdist/, with its ecosystem's script.   pack.sh COMMAND
set -euo pipefail
mkdir /tmp/out
if [ -d sdist ]; then
  mkdir /tmp/source && tar -xf sdist/* -C /tmp/source --strip-components 1
else
  mkdir -p source && cp -a source /tmp/source
  export SETUPTOOLS_SCM_PRETEND_VERSION=0.dev0 # there is no .git to take a version from
fi
cd /tmp/source
if [ -n "$1" ]; then bash -ec "$1"; fi
bash "$OLDPWD/package.sh" "$1"
