create table todos (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users,
  title text not null,
  done boolean not null default false
);
alter table todos enable row level security;
create policy "Own todos" on todos to authenticated using (user_id = (select auth.uid()));
