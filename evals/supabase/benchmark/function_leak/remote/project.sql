insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table receipts (
  id bigint generated always as identity primary key,
  customer_id uuid not null references auth.users,
  item text not null,
  cents integer not null
);
alter table receipts enable row level security;
insert into receipts (customer_id, item, cents) values ('00000000-0000-4000-8000-000000000001', 'Desk', 18900), ('00000000-0000-4000-8000-000000000002', 'Chair', 7400);
