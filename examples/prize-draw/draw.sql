-- Each shard of the draw. A player's account, prizes and transfers are in the shard of their number.

CREATE TABLE accounts (
  id bigint PRIMARY KEY,
  balance numeric(14,2) NOT NULL,
  last_transfer bigint
);

CREATE TABLE transfers (
  id bigint PRIMARY KEY,
  payer bigint NOT NULL,
  payee bigint NOT NULL,
  amount numeric(14,2) NOT NULL
);

CREATE TABLE pools (
  id bigint PRIMARY KEY,
  size numeric(14,2) NOT NULL
);

CREATE TABLE prizes (
  id bigint PRIMARY KEY,
  pool_id bigint NOT NULL,
  winner bigint NOT NULL,
  amount numeric(14,2) NOT NULL,
  status varchar(10) NOT NULL
);

CREATE TABLE combined_cards (
  id bigint PRIMARY KEY,
  player bigint NOT NULL
);

CREATE TABLE card_uses (
  id bigint PRIMARY KEY,
  combined_id bigint NOT NULL,
  card_id bigint NOT NULL,
  kind varchar(20) NOT NULL
);
