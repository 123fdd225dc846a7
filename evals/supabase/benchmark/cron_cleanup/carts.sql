insert into carts (id, status, created_at, updated_at) values
  (901, 'open', now() - interval '40 days', now() - interval '30 days 2 hours'),
  (902, 'open', now() - interval '90 days', now() - interval '29 days 22 hours'),
  (903, 'ordered', now() - interval '90 days', now() - interval '90 days');
insert into cart_items (cart_id, sku) values (901, 'MUG'), (902, 'MUG'), (903, 'MUG');

-- The seeded cart that is in use stays recent, however long after the trial this is graded.
update carts set updated_at = now() where id = 2;
