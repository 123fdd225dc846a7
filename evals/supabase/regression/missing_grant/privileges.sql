-- What visitors and users may do to each table, view and sequence, and to any that `postgres` makes later.
set role postgres;
create table public.a_later_table (id serial);
reset role;

create temporary table held as
select format('%s: %s on %s', role, privilege, relname) as privilege
from pg_class, unnest(array['anon', 'authenticated']) as role,
  unnest(array['select', 'insert', 'update', 'references', 'delete', 'truncate', 'trigger', 'usage']) as privilege
where relnamespace::regnamespace::text in ('public', 'auth', 'supabase_migrations') and case
  when relkind = 'S' and privilege in ('select', 'update', 'usage') then has_sequence_privilege(role, oid, privilege)
  when relkind not in ('r', 'p', 'v', 'm') or privilege = 'usage' then false
  when privilege in ('delete', 'truncate', 'trigger') then has_table_privilege(role, oid, privilege)
  else has_any_column_privilege(role, oid, privilege)
end;

drop table public.a_later_table;
table held
