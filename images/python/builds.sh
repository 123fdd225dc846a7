#!/bin/bash
# Adds the wheels in sources/ to the environment at $1. The lock has installed what they depend on.
set -euo pipefail
/opt/cohortlab/tools/bin/uv pip install --quiet --python "$1" --no-deps --compile-bytecode sources/*/*.whl
