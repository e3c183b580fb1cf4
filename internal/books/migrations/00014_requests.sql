-- +goose Up
-- A request that came with an idempotency key. The row is committed with the request's first change, and has status 0 until it has the answer.
CREATE TABLE request_keys (
    actor        TEXT NOT NULL,
    key          TEXT NOT NULL,
    workspace    TEXT NOT NULL,
    claim        TEXT NOT NULL,
    digest       TEXT NOT NULL,
    at           BIGINT NOT NULL,
    status       BIGINT NOT NULL,
    content_type TEXT NOT NULL,
    answer       TEXT NOT NULL,
    PRIMARY KEY (actor, key)
);
CREATE INDEX request_keys_by_age ON request_keys (at);
