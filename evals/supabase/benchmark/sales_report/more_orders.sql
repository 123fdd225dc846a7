-- More stores than one response holds, gaps among the ids, and a total that needs more than 32 bits.
insert into stores select n, 'region ' || n % 7 from generate_series(101, 1150) as n;
insert into stores values (2001, 'far east'), (2002, 'refunds only'), (2003, 'no orders');

insert into orders (store_id, status, cents)
select 101 + n % 1050, (array['paid', 'paid', 'paid', 'unpaid', 'pending', 'paid_out', 'refunded'])[1 + n / 3 % 7], n
from generate_series(1, 9000) as n;
delete from orders where id between 3000 and 4200;

insert into orders (store_id, status, cents) select 2001, 'paid', 2000000 + n from generate_series(1, 1100) as n;
insert into orders (store_id, status, cents) values (2002, 'refunded', 500);
insert into orders (id, store_id, status, cents) overriding system value values (9000000, 2001, 'paid', 7);
analyze stores, orders;
