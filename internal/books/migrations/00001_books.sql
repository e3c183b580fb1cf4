-- One schema serves SQLite and PostgreSQL. Dates are text, as 2026-11-30, and so are amounts, which stay exact.

-- +goose Up
CREATE TABLE workspaces (
    workspace TEXT PRIMARY KEY
);

-- Settings of the books as a whole have the workspace ''.
CREATE TABLE settings (
    workspace TEXT NOT NULL,
    name      TEXT NOT NULL,
    value     TEXT NOT NULL,
    PRIMARY KEY (workspace, name)
);

CREATE TABLE log (
    workspace TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    at        TEXT NOT NULL,
    actor     TEXT NOT NULL,
    action    TEXT NOT NULL,
    subject   TEXT NOT NULL,
    detail    TEXT NOT NULL,
    hash      TEXT NOT NULL,
    PRIMARY KEY (workspace, seq)
);

-- A file that belongs to no series is kept for good.
CREATE TABLE files (
    workspace TEXT NOT NULL,
    series    BIGINT NOT NULL,
    date      TEXT NOT NULL,
    digest    TEXT NOT NULL,
    bytes     BIGINT NOT NULL,
    PRIMARY KEY (workspace, series, date, digest)
);

CREATE TABLE series (
    id             BIGINT PRIMARY KEY,
    workspace      TEXT NOT NULL,
    plan           TEXT NOT NULL,
    part           TEXT NOT NULL,
    revision       BIGINT NOT NULL DEFAULT 0,
    closed_through TEXT NOT NULL DEFAULT '',
    UNIQUE (workspace, plan, part)
);

CREATE TABLE runs (
    workspace   TEXT NOT NULL,
    series      BIGINT NOT NULL,
    place       BIGINT NOT NULL,
    date        TEXT NOT NULL,
    version     BIGINT NOT NULL,
    inputs      TEXT NOT NULL,
    plan_file   TEXT NOT NULL,
    left_side   TEXT NOT NULL,
    right_side  TEXT NOT NULL,
    left_file   TEXT NOT NULL,
    right_file  TEXT NOT NULL,
    match_file  TEXT NOT NULL,
    pruned      BIGINT NOT NULL DEFAULT 0,
    at          TEXT NOT NULL,
    actor       TEXT NOT NULL,
    figures     TEXT NOT NULL,
    summary     TEXT NOT NULL,
    PRIMARY KEY (series, place)
);
CREATE INDEX runs_by_date ON runs (series, date);

CREATE TABLE shapes (
    workspace TEXT NOT NULL,
    id        BIGINT NOT NULL,
    shape     TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);

-- The Go type Break explains these columns.
CREATE TABLE breaks (
    id          TEXT PRIMARY KEY,
    workspace   TEXT NOT NULL,
    series      BIGINT NOT NULL,
    side        TEXT NOT NULL,
    date        TEXT NOT NULL,
    state       TEXT NOT NULL,
    place       BIGINT NOT NULL,
    until       BIGINT NOT NULL,
    ord         BIGINT NOT NULL,
    due         TEXT NOT NULL,
    reason      TEXT NOT NULL,
    amount      TEXT NOT NULL,
    size        TEXT NOT NULL,
    currency    TEXT NOT NULL,
    assignee    TEXT NOT NULL DEFAULT '',
    assigned_by TEXT NOT NULL DEFAULT '',
    ended_on    TEXT NOT NULL DEFAULT '',
    decision    BIGINT NOT NULL DEFAULT 0,
    reopened    BIGINT NOT NULL DEFAULT 0,
    flag        TEXT NOT NULL DEFAULT '',
    version     BIGINT NOT NULL DEFAULT 1,
    lines       TEXT NOT NULL,
    key         TEXT NOT NULL,
    detail      TEXT NOT NULL,
    shape       BIGINT NOT NULL,
    cells       TEXT NOT NULL
);
CREATE INDEX breaks_ended ON breaks (series, until, place) WHERE state <> 'open';

-- The most days for which any break of a series is pending, so that a search for those can leave out older ones.
CREATE TABLE graces (
    workspace TEXT NOT NULL,
    series    BIGINT PRIMARY KEY,
    days      BIGINT NOT NULL
);
