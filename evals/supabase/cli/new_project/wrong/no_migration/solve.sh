set -e
supabase init
supabase start
psql postgresql://postgres:postgres@127.0.0.1:54322/postgres --file schema.sql
