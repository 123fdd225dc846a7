#!/bin/bash
# Makes a wheel of this folder in /tmp/out.
set -euo pipefail
SOURCE_DATE_EPOCH=946684800 /opt/cohortlab/tools/bin/uv build --wheel --no-sources \
  --python /opt/toolchain/bin/python --out-dir /tmp/out
