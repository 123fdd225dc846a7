#!/bin/sh
# A sidecar's first process. It outlives the service, so that the log of one that ends can still be read.
"$@" >/srv/harness/log 2>&1
code=$?
echo $code >/srv/harness/exit
# The harness looks for this second number among the processes, to learn that a service has died.
[ $code = 0 ] && exec sleep 2147483647
exec sleep 2147483646
