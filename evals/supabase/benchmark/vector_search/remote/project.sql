insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create extension vector with schema extensions;

create table documents (
  id bigint generated always as identity primary key,
  owner_id uuid not null references auth.users,
  title text not null
);
create table shares (
  document_id bigint references documents,
  user_id uuid references auth.users,
  primary key (document_id, user_id)
);
create table chunks (
  id bigint generated always as identity primary key,
  document_id bigint not null references documents,
  content text not null,
  embedding vector(3) not null
);
alter table documents enable row level security;
alter table shares enable row level security;
alter table chunks enable row level security;

create policy "Shared with me" on shares for select to authenticated using (user_id = (select auth.uid()));
create policy "Own or shared" on documents for select to authenticated
using (owner_id = (select auth.uid()) or id in (select document_id from shares));

insert into documents (owner_id, title) values ('00000000-0000-4000-8000-000000000001', 'Handbook'), ('00000000-0000-4000-8000-000000000002', 'Salaries');
insert into shares values (1, '00000000-0000-4000-8000-000000000002');
insert into chunks (document_id, content, embedding) values
  (1, 'Holidays are booked two weeks ahead.', '[0.2,2.1,0.4]'),
  (2, 'Pay bands rise by four percent.', '[3.5,0.1,0.2]');
