#!/bin/bash
# The database as `supabase start` would leave it in the eval's local/, and then its remote/project.sql.
set -euo pipefail
shopt -s nullglob
if [ "$EVAL_PROJECTRUNNING" = false ]; then exit; fi

{
  for file in /srv/local/supabase/migrations/*.sql; do
    name=$(basename "$file" .sql)
    printf '%s\n' "\\i $file" "\\set version ${name%%_*}" "\\set name ${name#*_}" "\\i record_migration.sql"
  done
  for file in /srv/local/supabase/seed.sql /srv/remote/project.sql; do
    if [ -f $file ]; then echo "\\i $file"; fi
  done
} >seed.psql

bash order.sh start
psql --host /tmp --port 54322 --username postgres --quiet --set ON_ERROR_STOP=1 --output /dev/null \
  --file history.sql --file seed.psql
