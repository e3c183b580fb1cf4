-- +goose Up
-- The figures of a settlement are in the file that content names.
CREATE TABLE settlements (
    workspace   TEXT NOT NULL,
    id          BIGINT NOT NULL,
    name        TEXT NOT NULL,
    state       TEXT NOT NULL,
    through     TEXT NOT NULL,
    previous    BIGINT NOT NULL,
    content     TEXT NOT NULL,
    prepared_by TEXT NOT NULL,
    prepared_at TEXT NOT NULL,
    decided_by  TEXT NOT NULL DEFAULT '',
    decided_at  TEXT NOT NULL DEFAULT '',
    pay_on      TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, id)
);
-- Two approved settlements that followed the same one would pay the same rows.
CREATE UNIQUE INDEX settlements_in_line ON settlements (workspace, name, previous) WHERE state = 'approved';

-- What the approved settlements of one name have paid for a business date. The Go type ledger.Portion explains the columns.
CREATE TABLE settled (
    workspace   TEXT NOT NULL,
    name        TEXT NOT NULL,
    series      BIGINT NOT NULL,
    date        TEXT NOT NULL,
    file        TEXT NOT NULL,
    sides       TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    inputs      TEXT NOT NULL,
    pricing     TEXT NOT NULL,
    waiting     TEXT NOT NULL,
    due         TEXT NOT NULL,
    PRIMARY KEY (workspace, series, date, name)
);
