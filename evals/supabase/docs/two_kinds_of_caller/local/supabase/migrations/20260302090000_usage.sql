create table usage (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  minutes integer not null
);
alter table usage enable row level security;
create policy "Own usage" on usage for select to authenticated using (user_id = (select auth.uid()));
