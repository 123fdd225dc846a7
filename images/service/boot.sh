#!/bin/sh
# A sidecar's first process. It outlives the service, so that the log of one that ends can still be read.
"$@" >/srv/harness/log 2>&1
echo $? >/srv/harness/exit
exec sleep 2147483647
