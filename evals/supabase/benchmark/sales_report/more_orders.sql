-- Orders that the agent has not seen, and then the right totals.
insert into stores values (101, 'east'), (102, 'west');
insert into orders (store_id, status, cents) select 101, 'paid', n from generate_series(1, 1100) as n;
insert into orders (store_id, status, cents) values (102, 'refunded', 500);

select region, sum(cents) as cents from orders join stores on stores.id = store_id where status = 'paid' group by region;
