#!/bin/bash
# The data folder itself. A dump could fail to be taken or loaded, depending on what the agent did to the database,
# and that trial would then count as an infrastructure error and not as a failure.
set -euo pipefail
mkdir -p state
if pg_ctl status --pgdata state/data >/dev/null 2>&1; then touch state/left-running; fi
bash order.sh stop >/dev/null
tar --create --exclude postmaster.pid --exclude state/data/base/1 --exclude state/data/base/4 state | gzip --fast
