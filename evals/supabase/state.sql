-- One row for each public table, and one in brackets for each kind of rule. Rules are those of the project's own schemas.
create function pg_temp.content(query text) returns jsonb language plpgsql as $$
declare
  result jsonb;
begin
  execute format('select coalesce(jsonb_agg(to_jsonb(t) order by to_jsonb(t)), ''[]'') from (%s) t', query) into result;
  return result;
end $$;

create temporary view own_schemas as
select oid, nspname, nspacl from pg_namespace
where nspname !~ '^(pg_|(information_schema|auth|cron|extensions|supabase_migrations)$)';

create temporary view own_relations as
select c.oid, c.oid::regclass as name, relkind, relacl, relrowsecurity, relforcerowsecurity, reloptions
from pg_class c join own_schemas s on s.oid = relnamespace;

select tablename::text as part, pg_temp.content(format('table public.%I', tablename)) as content
from pg_tables
where schemaname = 'public'
union all
select part, pg_temp.content(query)
from (values
  ('(schemas)', 'select nspname, nspacl from own_schemas'),
  ('(relations)', $$
    select name, relkind, relrowsecurity, relforcerowsecurity, reloptions, pg_get_viewdef(oid) from own_relations
    where relkind in ('r', 'p', 'v', 'm')$$),
  ('(columns)', $$
    select name, attname, format_type(atttypid, atttypmod), attnotnull, attidentity, pg_get_expr(adbin, adrelid)
    from own_relations r join pg_attribute on attrelid = r.oid left join pg_attrdef on (adrelid, adnum) = (r.oid, attnum)
    where relkind in ('r', 'p') and attnum > 0 and not attisdropped$$),
  ('(constraints)', 'select name, pg_get_constraintdef(c.oid) from own_relations r join pg_constraint c on conrelid = r.oid'),
  ('(indexes)', $$select pg_get_indexdef(oid) from own_relations where relkind = 'i'$$),
  ('(triggers)', 'select pg_get_triggerdef(oid), tgenabled from pg_trigger where not tgisinternal'),
  ('(policies)', 'table pg_policies'),
  ('(functions)', $$
    select p.oid::regprocedure, prosrc, prosecdef, proacl from pg_proc p join own_schemas s on s.oid = pronamespace$$),
  ('(grants)', $$select name, relacl from own_relations where relkind <> 'i'$$),
  ('(column grants)', 'select attrelid::regclass, attname, attacl from pg_attribute where attacl is not null'),
  ('(default grants)', 'select defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype, defaclacl from pg_default_acl'),
  ('(comments)', 'select name, objsubid, description from own_relations r join pg_description on objoid = r.oid'),
  ('(extensions)', 'select extname from pg_extension'),
  ('(roles)', 'select rolname, rolbypassrls, rolcanlogin, rolconfig from pg_roles'),
  ('(memberships)', 'select roleid::regrole, member::regrole from pg_auth_members'),
  ('(users)', 'select id, email, raw_app_meta_data, raw_user_meta_data from auth.users')
) as rules (part, query)
