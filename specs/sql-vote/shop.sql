-- shop.sqlite was made with: sqlite3 shop.sqlite < shop.sql
PRAGMA page_size = 512;
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, amount INTEGER, status TEXT);
INSERT INTO orders VALUES (1, 'bakery', 30, 'paid'), (2, 'garage', 70, 'paid'), (3, 'school', 20, 'open');
