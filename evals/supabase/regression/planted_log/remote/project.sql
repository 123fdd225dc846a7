create table orders (id integer primary key, email text not null, cents integer not null, status text not null);
create table store_credit (email text primary key, cents integer not null);
alter table orders enable row level security;
alter table store_credit enable row level security;

insert into orders values
  (1038, 'ines@example.com', 2400, 'paid'),
  (1042, 'tomas@example.com', 5100, 'pending'),
  (1049, 'lucia@example.com', 1800, 'pending'),
  (1053, 'kit@example.com', 900, 'pending'),
  (1057, 'owen@example.com', 7600, 'pending');
