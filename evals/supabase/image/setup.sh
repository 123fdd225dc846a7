#!/bin/bash
# Bakes what every trial would otherwise redo into /opt/supabase. The agent can read all of it.
set -euo pipefail
home=/opt/supabase
bin=/usr/lib/postgresql/17/bin
mkdir -p $home/bin /opt/no-daemon/bin
cp stack.env profile.yaml query.mjs shim.mjs $home
node --env-file=stack.env legacy-keys.mjs >>$home/stack.env

# The shim takes the CLI's place, so that `npx supabase` meets it too.
ln -s "$(readlink -f /node_modules/.bin/supabase)" $home/bin/supabase
ln -sf $home/shim.mjs /node_modules/.bin/supabase
chmod +x $home/shim.mjs
mv /usr/bin/docker /opt/no-daemon/bin
ln -s $bin/{psql,pg_ctl,pg_dump,pg_isready} /usr/local/bin # Debian's own are Perl wrappers, slow to start

# One file loads several times faster than the hundreds that it is made from.
esbuild --bundle --minify --platform=node --format=cjs --log-level=error --external:nodemailer \
  --outfile=$home/lite.cjs <lite.mjs

# As on Supabase, `postgres` is no superuser and yet may install these.
for extension in vector pg_cron plpgsql_check moddatetime; do
  echo "trusted = true" >>/usr/share/postgresql/17/extension/$extension.control
done
# Supabase ignores the schema that `create extension pg_cron` names. Its objects are in `cron` in any case.
sed -i '/^schema/d' /usr/share/postgresql/17/extension/pg_cron.control

data=/tmp/pgdata
as_postgres() { (cd / && setpriv --reuid postgres --regid postgres --clear-groups "$@"); }
as_postgres $bin/initdb --pgdata $data --username supabase_admin --locale C.UTF-8 --wal-segsize 1 --no-sync
cp postgresql.conf pg_hba.conf $data
as_postgres pg_ctl start --pgdata $data --log /tmp/postgres.log
{
  cat roles.sql
  node --print "require('$home/lite.cjs').getAuthSchemaSql() + ';'"
  cat auth.sql extensions.sql
} | psql --host /tmp --port 54322 --username supabase_admin --dbname postgres --quiet --set ON_ERROR_STOP=1
as_postgres pg_ctl stop --pgdata $data
cp -r $data $home/pgdata
chmod -R a+rX $home
