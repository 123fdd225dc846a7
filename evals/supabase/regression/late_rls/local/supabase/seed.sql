insert into waitlist (email) values ('ines@example.com'), ('tomas@example.com');
