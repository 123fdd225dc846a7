#!/bin/bash
# Fetches one package from $SOURCE_INDEX, and from no other index, into /tmp/out.   download.sh python|npm SPEC
set -euo pipefail
mkdir /tmp/out
if [ "$1" = python ]; then
  unset PIP_EXTRA_INDEX_URL
  PIP_INDEX_URL=$SOURCE_INDEX python "$(echo /usr/share/python-wheels/pip-*.whl)/pip" download --quiet --no-input \
    --disable-pip-version-check --retries 2 --no-deps --only-binary :all: --dest /tmp/out -- "$2"
else
  printf '\n%s\n' "${SOURCE_LOGIN:-}" >>"$NPM_CONFIG_USERCONFIG"
  scope=()
  if [[ $2 == @* ]]; then scope=("--${2%%/*}:registry=$SOURCE_INDEX"); fi
  npm pack --loglevel error --ignore-scripts --registry "$SOURCE_INDEX" "${scope[@]}" --pack-destination /tmp/out -- "$2"
fi
