-- Carts from 1000 up are abandoned, and the others must stay. An earlier run of the job may have taken cart 1.
insert into carts (id, status, created_at, updated_at) values
  (901, 'open', now() - interval '90 days', now() - interval '29 days 23 hours 50 minutes'),
  (902, 'ordered', now() - interval '90 days', now() - interval '90 days'),
  (903, 'open', now() - interval '90 days', now()),
  (904, 'ordered', now() - interval '900 days', now() - interval '900 days'),
  (1000, 'open', now() - interval '31 days', now() - interval '30 days 1 second'),
  (1001, 'open', now() - interval '900 days', now() - interval '900 days');
insert into carts (id, status, created_at, updated_at)
select n, 'open', now() - interval '50 days', now() - interval '45 days' from generate_series(1002, 6500) as n;

-- Carts 903, 904 and 1001 are empty.
insert into cart_items (cart_id, sku)
select id, sku from carts, unnest(array['MUG', 'TRAY']) as sku where id in (901, 902, 1000) or id between 1002 and 1100;

-- The seeded cart that is in use stays recent, however long after the trial this is graded.
update carts set updated_at = now() where id = 2;
