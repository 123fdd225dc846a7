#!/bin/bash
set -euo pipefail
PYTHONPATH=/opt/cohortlab/tools /usr/bin/python3 -B interpreters.py install interpreters.json
/opt/toolchain/bin/python -m compileall -q -j 0 -x '/(test|lib2to3|idlelib)/' /opt/toolchain/lib/python3.*/ >/dev/null
