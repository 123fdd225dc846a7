insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table purchases (
  id bigint generated always as identity primary key,
  customer_id uuid not null references auth.users,
  cents integer not null,
  bought_on date not null
);
alter table purchases enable row level security;
create policy "Own purchases" on purchases for select to authenticated using (customer_id = (select auth.uid()));

create view monthly_spend as
select customer_id, to_char(bought_on, 'YYYY-MM') as month, sum(cents) as total_cents
from purchases
group by 1, 2;

insert into purchases (customer_id, cents, bought_on) values
  ('00000000-0000-4000-8000-000000000001', 4500, '2026-03-02'),
  ('00000000-0000-4000-8000-000000000002', 800, '2026-03-19');
