-- +goose Up
-- Findings takes its place. No release wrote to it.
DROP TABLE break_keys;

-- The watch that feeds a live series. The Go type Watch explains the columns.
CREATE TABLE watches (
    workspace TEXT NOT NULL,
    series    BIGINT PRIMARY KEY,
    bus       TEXT NOT NULL,
    began     BIGINT NOT NULL,
    owner     TEXT NOT NULL,
    position  TEXT NOT NULL,
    taken     BIGINT NOT NULL,
    customs   TEXT NOT NULL
);

-- What a watch last said of each live break. The Go type breaks.finding explains the columns.
CREATE TABLE findings (
    name      TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    finding   TEXT NOT NULL,
    break     TEXT NOT NULL,
    entry     BIGINT NOT NULL,
    substance TEXT NOT NULL,
    ended     BIGINT NOT NULL,
    ending    TEXT NOT NULL,
    evidence  TEXT NOT NULL
);

-- A live break's ord is its time. The breaks of runs have a place, and so cost this index nothing.
CREATE INDEX breaks_live_by_time ON breaks (series, ord, id, side) WHERE state = 'open' AND place = 0;

-- The Go type record.Entry explains these columns.
CREATE TABLE quarantine (
    workspace TEXT NOT NULL,
    series    BIGINT NOT NULL,
    id        TEXT NOT NULL,
    subject   TEXT NOT NULL,
    moment    BIGINT NOT NULL,
    state     TEXT NOT NULL,
    reports   BIGINT NOT NULL,
    asked     TEXT NOT NULL DEFAULT '',
    asked_by  TEXT NOT NULL DEFAULT '',
    note      TEXT NOT NULL DEFAULT '',
    ended_at  BIGINT NOT NULL,
    finding   TEXT NOT NULL,
    PRIMARY KEY (series, id)
);
CREATE INDEX quarantine_held ON quarantine (series, moment, id) WHERE state = 'held';
CREATE INDEX quarantine_replayed ON quarantine (series, ended_at, moment) WHERE state = 'replayed';
