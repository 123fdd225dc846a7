create extension pgtap with schema extensions;

create table notes (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  body text not null
);
alter table notes enable row level security;
create policy read_own on notes for select using (user_id = (select auth.uid()));
create policy create_own on notes for insert with check (user_id = (select auth.uid()));
