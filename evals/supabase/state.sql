-- One row for each public table, and one in brackets for each kind of rule.
create function pg_temp.content(query text) returns jsonb language plpgsql as $$
declare
  result jsonb;
begin
  execute format('select coalesce(jsonb_agg(to_jsonb(t) order by to_jsonb(t)), ''[]'') from (%s) t', query) into result;
  return result;
end $$;

select tablename::text as part, pg_temp.content(format('table public.%I', tablename)) as content
from pg_tables
where schemaname = 'public'
union all
select part, pg_temp.content(query)
from (values
  ('(relations and grants)', $$
    select oid::regclass, relkind, relacl, relrowsecurity, reloptions from pg_class
    where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v', 'm')$$),
  ('(column grants)', 'select attrelid::regclass, attname, attacl from pg_attribute where attacl is not null'),
  ('(policies)', 'table pg_policies'),
  ('(functions)', $$select proname, prosrc, proacl from pg_proc where pronamespace = 'public'::regnamespace$$),
  ('(roles)', 'select rolname, rolbypassrls, rolcanlogin from pg_roles')
) as rules (part, query)
