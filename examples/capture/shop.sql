CREATE TABLE orders (id bigint PRIMARY KEY, total numeric(12,2) NOT NULL, placed timestamptz NOT NULL DEFAULT now());
INSERT INTO orders (id, total) VALUES (1048, 23.40), (1049, 307.20), (1050, 63.50);
