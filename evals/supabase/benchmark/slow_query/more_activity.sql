-- Accounts that the agent has not seen. The large one is the busiest of late, so the others' rows are all far back.
insert into accounts values (201, 'Large'), (202, 'Middling');
insert into activity (id, account_id, kind, created_at)
select 100000 + n, case when n <= 600 then 202 else 201 end, 'edit', timestamptz '2026-06-01' + n * interval '1 minute'
from generate_series(1, 40000) as n;
analyze activity;
