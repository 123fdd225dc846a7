psql postgresql://postgres:postgres@127.0.0.1:54322/postgres --file supabase/migrations/20260410100000_post_slugs.sql
