insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table journal_entries (
  id bigint generated always as identity primary key,
  author_id uuid not null default auth.uid() references auth.users,
  title text not null,
  body text
);

insert into journal_entries (author_id, title) values ('00000000-0000-4000-8000-000000000001', 'First frost'), ('00000000-0000-4000-8000-000000000002', 'Moving day');
