insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table profiles (
  id uuid primary key references auth.users,
  display_name text not null,
  bio text,
  plan text not null default 'free'
);
alter table profiles enable row level security;
create policy "Members see profiles" on profiles for select to authenticated using (true);
insert into profiles values ('00000000-0000-4000-8000-000000000001', 'Ines', 'Gardener', 'pro'), ('00000000-0000-4000-8000-000000000002', 'Tomas', null, 'free');
