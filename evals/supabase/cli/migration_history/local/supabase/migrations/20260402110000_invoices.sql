create table invoices (
  id bigint generated always as identity primary key,
  customer_id bigint not null references customers,
  cents integer not null,
  paid boolean not null default false
);
alter table invoices enable row level security;
