create table recipes (
  id bigint generated always as identity primary key,
  author_id uuid not null references auth.users,
  title text not null,
  published boolean not null default false
);
alter table recipes enable row level security;
create policy "Published recipes" on recipes for select to anon, authenticated using (published);
create policy "Own recipes" on recipes to authenticated using (author_id = (select auth.uid()));
