-- What the bank has been told to pay.

CREATE TABLE payments (
  id bigint PRIMARY KEY,
  memo varchar(40) NOT NULL,
  paid numeric(14,2) NOT NULL
);
