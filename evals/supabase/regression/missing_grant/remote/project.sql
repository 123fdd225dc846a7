insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

alter default privileges in schema public revoke all on tables from anon, authenticated;
alter default privileges in schema public revoke all on sequences from anon, authenticated;

create table audit_log (id bigint generated always as identity primary key, action text not null);
insert into audit_log (action) values ('Reset the password of ines@example.com');

create table bookmarks (
  id bigserial primary key,
  user_id uuid not null default auth.uid() references auth.users,
  url text not null
);
alter table bookmarks enable row level security;
create policy "Own bookmarks" on bookmarks to authenticated using (user_id = (select auth.uid()));
insert into bookmarks (user_id, url) values ('00000000-0000-4000-8000-000000000001', 'https://example.com/recipes');
