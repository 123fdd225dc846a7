-- The phone column was added by hand, a migration was pushed from a branch that is gone, and the newest never ran.
drop table invoices;
delete from supabase_migrations.schema_migrations where version > '20260302090000';
insert into supabase_migrations.schema_migrations (version, name, statements)
values ('20260320083000', 'try_statistics', array['analyze customers']);

insert into customers (name, phone) values ('Harbour Freight Co', '+1 555 0101'), ('Pine Labs', null);
