-- The example database, with made-up data. To rebuild it: sqlite3 shop.sqlite < shop.sql
CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  name TEXT,
  category TEXT, -- 'tea', 'coffee' or 'equipment'
  price INTEGER
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  product_id INTEGER REFERENCES products(id),
  city TEXT,
  amount INTEGER,
  status TEXT -- 'paid', 'open' or 'refunded'
);
INSERT INTO products VALUES
  (1, 'Sencha', 'tea', 12), (2, 'Assam', 'tea', 9), (3, 'Espresso blend', 'coffee', 15),
  (4, 'Filter roast', 'coffee', 14), (5, 'Kettle', 'equipment', 60), (6, 'Grinder', 'equipment', 85);
INSERT INTO orders VALUES
  (1, 1, 'Oslo', 24, 'paid'), (2, 3, 'Lisbon', 45, 'paid'), (3, 5, 'Oslo', 60, 'open'),
  (4, 2, 'Vienna', 9, 'paid'), (5, 3, 'Oslo', 30, 'refunded'), (6, 4, 'Lisbon', 28, 'paid'),
  (7, 1, 'Vienna', 36, 'open'), (8, 3, 'Oslo', 15, 'paid'), (9, 5, 'Lisbon', 60, 'paid'),
  (10, 2, 'Oslo', 18, 'paid'), (11, 4, 'Vienna', 14, 'refunded'), (12, 3, 'Porto', 75, 'paid');
