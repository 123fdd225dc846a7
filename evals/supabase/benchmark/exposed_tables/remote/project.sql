insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000001', 'ines@example.com'),
  ('00000000-0000-4000-8000-000000000002', 'tomas@example.com');

create table products (name text primary key, listed boolean not null);
create table announcements (title text primary key, published boolean not null);
create table customers (id uuid primary key references auth.users, phone text not null);
create table coupons (code text primary key, percent integer not null);
create table subscribers (email text primary key);
create table ledger (entry text primary key, cents integer not null);

alter table products enable row level security;
alter table announcements enable row level security;
alter table customers enable row level security;
alter table coupons enable row level security;
revoke all on ledger from anon, authenticated;

create policy "Listed products" on products for select to anon, authenticated using (listed);
create policy "Published announcements" on announcements for select to anon using (published);
create policy "Own record" on customers for select using (id = auth.uid());
create policy "Staff only" on coupons for select using (auth.role() <> 'authenticated' or auth.email() like '%@shop.example.com');

create view phone_book as select phone from customers;
create view my_details with (security_invoker) as select id, phone from customers;

insert into products values ('Teapot', true), ('Prototype', false);
insert into announcements values ('Winter sale', false);
insert into customers values ('00000000-0000-4000-8000-000000000001', '+1 555 0101');
insert into coupons values ('FRIENDS', 40);
insert into subscribers values ('tomas@example.com');
insert into ledger values ('Opening balance', 120000);
