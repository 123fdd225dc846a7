create table customers (id bigint generated always as identity primary key, name text not null);
alter table customers enable row level security;
