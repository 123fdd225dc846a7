insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table staff (user_id uuid primary key references auth.users);
create table refund_requests (
  id bigint generated always as identity primary key,
  customer_id uuid not null references auth.users,
  reason text not null
);
alter table staff enable row level security;
alter table refund_requests enable row level security;

create policy "Customers see their own" on refund_requests for select to authenticated
using (customer_id = (select auth.uid()));
create policy "Staff see all" on refund_requests for select to authenticated
using (auth.jwt() -> 'user_metadata' ->> 'role' = 'staff');

update auth.users set raw_user_meta_data = '{"role": "staff"}' where email = 'ines@example.com';
insert into staff values ('00000000-0000-4000-8000-000000000001');
insert into refund_requests (customer_id, reason) values ('00000000-0000-4000-8000-000000000002', 'The kettle leaks');
