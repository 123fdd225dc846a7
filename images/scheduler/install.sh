#!/bin/bash
# Installs cohortlab's dependencies, at the versions and hashes of its lock, less those for development.
set -euo pipefail
uv=/opt/cohortlab/tools/bin/uv
# Debian's Python is too old for cohortlab, and onnxruntime has no build for a newer one than this.
PYTHONPATH=/opt/cohortlab/tools /usr/bin/python3 -B interpreters.py lock "" "python 3.14.*" >interpreters.json
bash interpreters.sh
$uv venv --quiet --python /opt/toolchain/bin/python /opt/scheduler/venv
$uv pip compile --quiet --python /opt/scheduler/venv requirements.txt --constraint constraints.txt -o needed.txt
$uv pip install --quiet --python /opt/scheduler/venv --require-hashes --compile-bytecode \
  --requirement needed.txt --constraint constraints.txt
sed -i '/pam_loginuid/d' /etc/pam.d/cron # a container may not set a login id, and cron would then run nothing
