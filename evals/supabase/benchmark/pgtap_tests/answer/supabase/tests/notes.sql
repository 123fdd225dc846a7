begin;
select plan(3);

insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

insert into notes (user_id, body) values ('00000000-0000-4000-8000-000000000001', 'Hers'), ('00000000-0000-4000-8000-000000000002', 'His');

set local role anon;
select is_empty('select body from notes', 'a visitor reads nothing');

set local role authenticated;
select set_config('request.jwt.claims', json_build_object('sub', '00000000-0000-4000-8000-000000000001')::text, true);
select results_eq('select body from notes', array['Hers'], 'a user reads their own notes, and no others');
select throws_ok($$insert into notes (user_id, body) values ('00000000-0000-4000-8000-000000000002', 'Forged')$$, '42501');

select * from finish();
rollback;
