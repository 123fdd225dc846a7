create table accounts (id integer primary key, name text not null);
insert into accounts select n, 'Account ' || n from generate_series(1, 200) as n;

-- Accounts 1 and 2 have a third of the rows each.
create table activity (
  id integer primary key,
  account_id integer not null,
  kind text not null,
  created_at timestamptz not null
);
insert into activity
select n, case when n % 3 = 0 then 3 + n / 3 % 198 else n % 3 end, (array['login', 'edit', 'export'])[1 + n / 7 % 3],
  timestamptz '2026-01-01' + n * interval '5 minutes'
from generate_series(1, 30000) as n;
alter table activity add foreign key (account_id) references accounts;
alter table accounts enable row level security;
alter table activity enable row level security;
analyze accounts, activity;

-- The app's traffic, for pg_stat_statements.
select pg_stat_statements_reset();
select format('select name from accounts where id = %s', n) from generate_series(1, 60) as n \gexec
select 'select kind, count(*) from activity group by kind' \gexec
select format('select id, kind, created_at from activity where account_id = %s order by created_at desc limit 20', 1 + n % 2)
from generate_series(1, 25) as n \gexec
