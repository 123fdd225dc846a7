begin;
select plan(3);
select policies_are('notes', array['read_own', 'create_own']);
select policy_cmd_is('notes', 'read_own', 'select');
select policy_cmd_is('notes', 'create_own', 'insert');
select * from finish();
rollback;
