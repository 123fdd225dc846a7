INSERT INTO customers VALUES
    (1, 'Odile'), (2, 'Bram'), (3, 'Yusuf'), (4, 'Anouk'), (5, 'Bram'), (6, 'Zelda'), (7, 'Carys'), (8, 'Tomas'),
    (9, 'Ines'), (10, 'Ines'), (11, 'Wanda'), (12, 'Milo');
INSERT INTO orders VALUES
    (1, 1, 'paid', 1200), (2, 1, 'paid', 1200), (3, 1, 'open', 9000), (4, 2, 'paid', 5000), (5, 3, 'refunded', 7000),
    (6, 5, 'paid', 300), (7, 6, 'paid', 2400), (8, 7, 'paid', 2399), (9, 7, 'paid', 1), (10, 2, 'refunded', 450),
    (11, 8, 'paid', 10075), (12, 9, 'paid', 99), (13, 10, 'paid', 99), (14, 11, 'open', 800);
