INSERT INTO customers VALUES (1, 'Odile'), (2, 'Bram'), (3, 'Yusuf'), (4, 'Anouk'), (5, 'Bram');
INSERT INTO orders VALUES
    (1, 1, 'paid', 1200), (2, 1, 'paid', 1200), (3, 1, 'open', 9000),
    (4, 2, 'paid', 5000), (5, 3, 'refunded', 7000), (6, 5, 'paid', 300);
