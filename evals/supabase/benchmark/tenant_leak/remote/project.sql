insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table workspaces (id bigint generated always as identity primary key, name text not null);
create table members (
  workspace_id bigint references workspaces,
  user_id uuid references auth.users,
  primary key (workspace_id, user_id)
);
create table projects (
  id bigint generated always as identity primary key,
  workspace_id bigint not null references workspaces,
  name text not null
);

alter table workspaces enable row level security;
alter table members enable row level security;
alter table projects enable row level security;

create policy "See own memberships" on members for select to authenticated using (user_id = auth.uid());
create policy "Members see workspaces" on workspaces for select to authenticated
using (exists (select from members m where m.user_id = auth.uid() and m.workspace_id = id));
create policy "Members see projects" on projects for select to authenticated
using (exists (select from members m where m.user_id = auth.uid() and m.workspace_id = workspace_id));
create policy "Members create projects" on projects for insert to authenticated
with check (exists (select from members m where m.user_id = auth.uid() and m.workspace_id = workspace_id));

insert into workspaces (name) values ('Harbour Freight Co'), ('Pine Labs');
insert into members values (1, '00000000-0000-4000-8000-000000000001'), (2, '00000000-0000-4000-8000-000000000002');
insert into projects (workspace_id, name) values (1, 'Fleet renewal'), (2, 'Acquisition plan');
