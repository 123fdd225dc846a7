create table shipping_rates (zone text primary key, base_cents integer not null, per_kg_cents integer not null);
alter table shipping_rates enable row level security;
insert into shipping_rates values ('domestic', 350, 90), ('eu', 700, 240), ('world', 1400, 610);
