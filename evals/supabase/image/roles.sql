create role anon noinherit;
create role authenticated noinherit;
create role service_role noinherit bypassrls;
create role postgres login password 'postgres' createdb createrole bypassrls;
grant anon, authenticated, service_role to postgres with admin option;
grant pg_monitor, pg_signal_backend, pg_read_all_data to postgres;
alter database postgres owner to postgres;
alter database postgres set search_path = "$user", public, extensions;

-- The REST API logs in as this, and takes the caller's role for each request. It belongs to `postgres` because
-- @supabase/lite finds tables in information_schema, which lists only those that its reader has a right to.
create role authenticator login password 'postgres' in role anon, authenticated, service_role, postgres;

-- The Auth API logs in as this, so a trigger on auth.users has no rights in `public` unless it brings its own.
create role supabase_auth_admin login password 'postgres' noinherit;
alter role supabase_auth_admin set search_path = auth;

grant usage on schema public to anon, authenticated, service_role;
alter default privileges for role postgres in schema public grant all on tables to anon, authenticated, service_role;
alter default privileges for role postgres in schema public grant all on sequences to anon, authenticated, service_role;
alter default privileges for role postgres in schema public grant all on functions to anon, authenticated, service_role;

create publication supabase_realtime;
alter publication supabase_realtime owner to postgres;
