#!/bin/sh
# Repeats a command until it succeeds. Fails, with the service's log, if the service ends badly first.
while true; do
  if [ -s /srv/harness/exit ] && [ "$(cat /srv/harness/exit)" != 0 ]; then
    tail -c 800 /srv/harness/log >&2
    exit 1
  fi
  "$@" >/dev/null 2>&1 && exit 0
  sleep 0.05
done
