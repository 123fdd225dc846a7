#!/bin/bash
# Starts cron, and passes on what its jobs print as the container's log.
set -euo pipefail
install -d -m 700 -o "$(stat -c %u /lab)" /home/scheduler
mkdir -p /run/secrets /run/host/variables
touch /run/host/own-ca.pem
cat /run/host/own-ca.pem /etc/ssl/certs/ca-certificates.crt >/run/host/ca.pem
rm -f /run/scheduler.log /run/crond.pid
mkfifo /run/scheduler.log
cat <>/run/scheduler.log &
bash /opt/scheduler/tick.sh &
exec cron -f
