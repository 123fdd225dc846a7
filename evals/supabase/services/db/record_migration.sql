insert into supabase_migrations.schema_migrations (version, name) values (:'version', :'name');
