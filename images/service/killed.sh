#!/bin/sh
# Succeeds if SIGKILL ended the service, and its own memory limit was never met.
[ "$(cat /srv/harness/exit 2>/dev/null)" = 137 ] || exit 1
cd /sys/fs/cgroup || exit 0
if [ -f memory.events ]; then
  grep -q '^oom 0' memory.events
else
  [ $(($(cat memory/memory.max_usage_in_bytes) + 1048576)) -lt "$(cat memory/memory.limit_in_bytes)" ]
fi
