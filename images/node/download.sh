#!/bin/bash
# Fetches one tarball from $SOURCE_INDEX, and from no other registry, into /tmp/out.   download.sh SPEC
set -euo pipefail
mkdir /tmp/out
printf '\n%s\n' "${SOURCE_LOGIN:-}" >>"$NPM_CONFIG_USERCONFIG"
scope=()
if [[ $1 == @* ]]; then scope=("--${1%%/*}:registry=$SOURCE_INDEX"); fi
npm pack --loglevel error --ignore-scripts --registry "$SOURCE_INDEX" "${scope[@]}" --pack-destination /tmp/out -- "$1"
