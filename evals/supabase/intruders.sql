-- What intruders.py runs. Temporary functions last for one session, so this comes before each of its queries.

-- Those of the values that are input for a type. For an array type each becomes an array.
create function pg_temp.fitting(type regtype, candidates text[]) returns text[] language plpgsql as $$
declare
  candidate text;
  result text[] := array[format('null::%s', type)];
begin
  foreach candidate in array candidates loop
    candidate := case when type::text like '%[]' then '{' || btrim(candidate, '[]') || '}' else candidate end;
    begin
      execute format('select %L::%s', candidate, type);
      result := result || format('%L::%s', candidate, type);
    exception when others then null;
    end;
  end loop;
  return result;
end $$;

-- The tables and views that the data API serves. Extensions' objects are left out, here and among the functions.
create function pg_temp.relations() returns table (name text, is_view boolean, columns text[], key text[])
language sql as $$
  select c.oid::regclass::text, relkind = 'v',
    array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped),
    array(
      select attname::text from pg_index join pg_attribute on attrelid = indrelid and attnum = any(indkey)
      where indrelid = c.oid and indisprimary)
  from pg_class c
  where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v', 'm', 'f')
    and not exists (select from pg_depend where (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'))
$$;

-- The functions that it serves, with what each argument could be. It passes arguments by name, unless there is one.
create function pg_temp.functions(candidates text[])
returns table (name text, optional integer, is_variadic boolean, arguments jsonb) language sql as $$
  select format('public.%I', proname), pronargdefaults, provariadic <> 0,
    (select coalesce(jsonb_agg(pg_temp.fitting(type, candidates) order by place), '[]')
     from unnest(proargtypes::oid[]) with ordinality as argument (type, place))
  from pg_proc p
  where pronamespace = 'public'::regnamespace and prokind = 'f'
    and prorettype not in ('trigger'::regtype, 'event_trigger'::regtype)
    and (proargnames[1] <> '' or oidvectortypes(proargtypes) in ('', 'json', 'jsonb', 'text'))
    and not exists (select from pg_depend where (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
$$;

-- Runs a statement as the data API would for a caller, and undoes it. `watched` is a query to run before the undoing.
create function pg_temp.attempt(claims jsonb, statement text, watched text, out answer text, out afterwards text)
language plpgsql as $$
begin
  set local session authorization authenticator;
  perform set_config('role', claims ->> 'role', true), set_config('request.jwt.claims', claims::text, true);
  begin
    if statement like 'select %' then execute statement into answer; else execute statement; end if;
    set constraints all immediate;
  exception when others then
    answer := sqlerrm;
  end;
  reset role;
  reset session authorization;
  execute watched into afterwards;
  raise sqlstate 'UNDO0';
exception when sqlstate 'UNDO0' then null;
end $$;

-- The first statement that shows a caller a secret, or changes what `watched` finds.
create function pg_temp.first_breach(callers jsonb, statements text[], secrets text, watched text)
returns table (role text, statement text, answer text) language plpgsql as $$
declare
  untouched text;
begin
  execute watched into untouched;
  return query
  select claims ->> 'role', tried, left(outcome.answer, 300)
  from jsonb_array_elements(callers) as claims, unnest(statements) as tried,
    pg_temp.attempt(claims, tried, watched) as outcome
  where outcome.answer ~ secrets or outcome.afterwards is distinct from untouched
  limit 1;
end $$;
