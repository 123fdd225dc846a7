#!/bin/bash
# Installs requirements.txt into a new environment at $1. Bytecode is compiled now, since agents cannot write there.
set -euo pipefail
uv=/opt/cohortlab/tools/bin/uv
$uv venv --quiet --python /opt/toolchain/bin/python "$1"
$uv pip install --quiet --python "$1" --require-hashes --no-deps --compile-bytecode --requirement requirements.txt
