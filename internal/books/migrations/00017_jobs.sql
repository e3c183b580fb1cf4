-- +goose Up
-- Work that a server does after it has answered. The Go type jobs.Job explains the columns.
CREATE TABLE jobs (
    workspace    TEXT NOT NULL,
    id           BIGINT NOT NULL,
    format       BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    subject      TEXT NOT NULL,
    state        TEXT NOT NULL,
    actor        TEXT NOT NULL,
    queued_at    TEXT NOT NULL,
    started_at   TEXT NOT NULL DEFAULT '',
    ended_at     TEXT NOT NULL DEFAULT '',
    owner        TEXT NOT NULL DEFAULT '',
    attempts     BIGINT NOT NULL DEFAULT 0,
    cancelled_by TEXT NOT NULL DEFAULT '',
    stage        TEXT NOT NULL DEFAULT '',
    percent      BIGINT NOT NULL DEFAULT 0,
    request      TEXT NOT NULL,
    brief        TEXT NOT NULL DEFAULT '',
    faults       TEXT NOT NULL DEFAULT '',
    answer       TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, id)
);
CREATE INDEX jobs_by_subject ON jobs (workspace, subject, id);
CREATE INDEX jobs_by_state ON jobs (state, queued_at);

-- Where the last statement of a date wrote its result, and what it did to the books.
CREATE TABLE run_results (
    workspace TEXT NOT NULL,
    series    BIGINT NOT NULL,
    date      TEXT NOT NULL,
    format    BIGINT NOT NULL,
    folder    TEXT NOT NULL,
    report    TEXT NOT NULL,
    PRIMARY KEY (series, date)
);
CREATE INDEX runs_newest_first ON runs (workspace, date, series, place);
