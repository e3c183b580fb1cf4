-- +goose Up
-- Who may use the server. Name is folded, and two that look alike have one skeleton. Password is a PHC string or ''.
-- Issuer and subject are '' unless an identity provider vouches for the account. Times are Unix seconds, or 0 for never.
CREATE TABLE accounts (
    workspace     TEXT NOT NULL,
    name          TEXT NOT NULL,
    skeleton      TEXT NOT NULL,
    kind          TEXT NOT NULL,
    password      TEXT NOT NULL,
    issuer        TEXT NOT NULL,
    subject       TEXT NOT NULL,
    administrator BIGINT NOT NULL,
    disabled      BIGINT NOT NULL,
    created       BIGINT NOT NULL,
    signed_in     BIGINT NOT NULL,
    PRIMARY KEY (name)
);
CREATE UNIQUE INDEX accounts_by_skeleton ON accounts (skeleton);
CREATE INDEX accounts_by_subject ON accounts (issuer, subject);

-- Sessions, tokens, one-time links and known browsers, each by the SHA-256 of its secret. Scopes are joined by spaces.
CREATE TABLE credentials (
    workspace TEXT NOT NULL,
    digest    TEXT NOT NULL,
    kind      TEXT NOT NULL,
    id        TEXT NOT NULL,
    account   TEXT NOT NULL,
    label     TEXT NOT NULL,
    address   TEXT NOT NULL,
    scopes    TEXT NOT NULL,
    only_in   TEXT NOT NULL,
    created   BIGINT NOT NULL,
    used      BIGINT NOT NULL,
    expires   BIGINT NOT NULL,
    PRIMARY KEY (digest)
);
CREATE INDEX credentials_by_account ON credentials (account, kind, created);
