-- +goose Up
-- A request to review a version. The Go type release.Submission explains the columns. Only a pending row ever changes.
CREATE TABLE flow_submissions (
    workspace TEXT NOT NULL,
    flow      TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    version   BIGINT NOT NULL,
    submitter TEXT NOT NULL,
    submitted TEXT NOT NULL,
    note      TEXT NOT NULL,
    reviewer  TEXT NOT NULL,
    state     TEXT NOT NULL,
    ended_by  TEXT NOT NULL,
    ended     TEXT NOT NULL,
    verdict   TEXT NOT NULL,
    PRIMARY KEY (workspace, flow, seq)
);

-- Each change of a flow in production. The version is 0 for a withdrawal. No row ever changes.
CREATE TABLE flow_releases (
    workspace TEXT NOT NULL,
    flow      TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    action    TEXT NOT NULL,
    version   BIGINT NOT NULL,
    replaced  BIGINT NOT NULL,
    actor     TEXT NOT NULL,
    at        TEXT NOT NULL,
    note      TEXT NOT NULL,
    PRIMARY KEY (workspace, flow, seq)
);
