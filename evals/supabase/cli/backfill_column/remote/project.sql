insert into posts (title) values ('Hello, World!'), ('  10 tips for 2026'), ('Hello world');
