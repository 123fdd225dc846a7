insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table profiles (id uuid primary key references auth.users on delete cascade, full_name text not null);
alter table profiles enable row level security;
create policy "Own profile" on profiles for select to authenticated using (id = (select auth.uid()));
insert into profiles values ('00000000-0000-4000-8000-000000000001', 'Ines Duarte'), ('00000000-0000-4000-8000-000000000002', 'Tomas Berg');

create function create_profile() returns trigger language plpgsql as $$
begin
  insert into public.profiles (id, full_name) values (new.id, new.raw_user_meta_data ->> 'full_name');
  return new;
end $$;

create trigger create_profile after insert on auth.users for each row execute function create_profile();
