#!/bin/bash
# Fetches one wheel from $SOURCE_INDEX, and from no other index, into /tmp/out.   download.sh SPEC
set -euo pipefail
mkdir /tmp/out
unset PIP_EXTRA_INDEX_URL
PIP_INDEX_URL=$SOURCE_INDEX python "$(echo /usr/share/python-wheels/pip-*.whl)/pip" download --quiet --no-input \
  --disable-pip-version-check --retries 2 --no-deps --only-binary :all: --dest /tmp/out -- "$1"
