insert into stores values (1, 'north'), (2, 'north'), (3, 'south');
insert into orders (store_id, status, cents)
select 1 + n % 3, case when n % 5 = 0 then 'refunded' else 'paid' end, 100 + n * 37 % 900
from generate_series(1, 1500) as n;
