-- Follows @supabase/lite's tables. Tests set either one claim or all of them, so both forms are read.
create function auth.jwt() returns jsonb language sql stable
return nullif(current_setting('request.jwt.claims', true), '')::jsonb;

create function auth.uid() returns uuid language sql stable
return coalesce(nullif(current_setting('request.jwt.claim.sub', true), ''), auth.jwt() ->> 'sub')::uuid;

create function auth.role() returns text language sql stable
return coalesce(nullif(current_setting('request.jwt.claim.role', true), ''), auth.jwt() ->> 'role');

create function auth.email() returns text language sql stable
return auth.jwt() ->> 'email';

-- Seed files written for Supabase's own Auth server fill these in.
alter table auth.users add column if not exists instance_id uuid, add column if not exists is_super_admin boolean;

grant usage on schema auth to anon, authenticated, service_role, postgres, supabase_auth_admin;
grant all on all tables in schema auth to postgres, supabase_auth_admin;
grant all on all sequences in schema auth to postgres, supabase_auth_admin;

-- On Supabase, `postgres` may drop the triggers and policies of auth.users, which here takes owning the table. It may
-- not change the table itself.
alter table auth.users owner to postgres;

create function auth.keep_users_table() returns event_trigger language plpgsql set search_path = '' as $$
begin
  if exists (select from pg_event_trigger_ddl_commands() where schema_name = 'auth') then
    raise insufficient_privilege using message = 'must be owner of table users';
  end if;
end $$;

create event trigger keep_users_table on ddl_command_end when tag in ('ALTER TABLE', 'CREATE INDEX')
execute function auth.keep_users_table();
