-- +goose Up
-- A flow's files as they were at one moment. The Go type version.Version explains the columns. No row ever changes.
CREATE TABLE flow_versions (
    workspace TEXT NOT NULL,
    flow      TEXT NOT NULL,
    version   BIGINT NOT NULL,
    digest    TEXT NOT NULL,
    author    TEXT NOT NULL,
    made      TEXT NOT NULL,
    outline   TEXT NOT NULL,
    PRIMARY KEY (workspace, flow, version)
);

-- The version that is in effect in an environment. Revision rises with every change in the workspace, so that a scheduler need ask only for what is new.
CREATE TABLE flow_heads (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    flow        TEXT NOT NULL,
    version     BIGINT NOT NULL,
    principal   TEXT NOT NULL,
    since       BIGINT NOT NULL,
    revision    BIGINT NOT NULL,
    timing      TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, flow)
);
CREATE INDEX flow_heads_by_revision ON flow_heads (workspace, revision);

-- What the tasks of those versions read and write.
CREATE TABLE flow_uses (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    thing       TEXT NOT NULL,
    writes      BIGINT NOT NULL,
    flow        TEXT NOT NULL,
    task        TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, thing, writes, flow, task)
);
CREATE INDEX flow_uses_by_flow ON flow_uses (workspace, environment, flow);
