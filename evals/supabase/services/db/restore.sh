#!/bin/bash
set -euo pipefail
bash order.sh discard
tar --extract --gzip
# The two template databases, which only the superuser could have changed. A stack that never ran has no data.
if [ -d state/data ]; then cp -r /opt/supabase/pgdata/base/{1,4} state/data/base; fi
bash order.sh start
