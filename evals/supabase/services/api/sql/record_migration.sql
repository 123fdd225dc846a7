-- Versions are times, to the second. One that follows another within a second takes the next number.
insert into supabase_migrations.schema_migrations (version, name, statements)
select greatest(to_char(now(), 'YYYYMMDDHH24MISS')::numeric, max(version::numeric) + 1)::text, $1, array[$2]
from supabase_migrations.schema_migrations
