create table stores (id integer primary key, region text not null);
create table orders (
  id bigint generated always as identity primary key,
  store_id integer not null references stores,
  status text not null,
  cents integer not null
);
alter table stores enable row level security;
alter table orders enable row level security;
