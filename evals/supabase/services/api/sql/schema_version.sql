-- Changes whenever a table, column, key, function or type does. Objects from 16384 up are the project's own.
select concat_ws(' ', pg_postmaster_start_time(), count(*), sum(xmin::text::bigint)) as version
from (
  select xmin from pg_class where oid >= 16384
  union all select xmin from pg_attribute where attrelid >= 16384
  union all select xmin from pg_constraint where oid >= 16384
  union all select xmin from pg_proc where oid >= 16384
  union all select xmin from pg_type where oid >= 16384
) as objects
