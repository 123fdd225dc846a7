#!/bin/bash
# Runs the job if it is due. It runs as the lab's owner, so that results are theirs, in the group of the engine's socket.
set -euo pipefail
cd /lab
exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --groups "$(stat -c %g /var/run/docker.sock)" \
  env -i HOME=/home/scheduler USER=scheduler LANG=C.UTF-8 PATH=/usr/bin:/bin \
  PYTHONPATH=/opt/scheduler/harness PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1 \
  /opt/scheduler/venv/bin/python -P -m cohortlab weekly --if-due --secrets /run/host/variables --secrets /run/secrets
