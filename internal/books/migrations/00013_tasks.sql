-- +goose Up
-- The files that a flow's validate tasks have passed. Content is the BLAKE3 of what is inside any packing.
CREATE TABLE flow_seen_files (
    workspace TEXT NOT NULL,
    flow      TEXT NOT NULL,
    content   TEXT NOT NULL,
    date      TEXT NOT NULL,
    part      TEXT NOT NULL,
    name      TEXT NOT NULL,
    seen      TEXT NOT NULL,
    PRIMARY KEY (workspace, flow, content, date, part, name)
);

-- The outside jobs that http tasks have started, so that another attempt follows the same one.
CREATE TABLE flow_outside_jobs (
    workspace TEXT NOT NULL,
    token     TEXT NOT NULL,
    job       TEXT NOT NULL,
    started   TEXT NOT NULL,
    PRIMARY KEY (workspace, token)
);
CREATE INDEX flow_outside_jobs_by_age ON flow_outside_jobs (workspace, started);

-- The one run that may pass on an approved settlement's payment instructions.
CREATE TABLE flow_payments (
    workspace  TEXT NOT NULL,
    settlement BIGINT NOT NULL,
    run        BIGINT NOT NULL,
    PRIMARY KEY (workspace, settlement)
);
