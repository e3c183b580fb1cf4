-- +goose Up
CREATE TABLE decisions (
    workspace    TEXT NOT NULL,
    id           BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    state        TEXT NOT NULL,
    note         TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    requested_at TEXT NOT NULL,
    decided_by   TEXT NOT NULL DEFAULT '',
    decided_at   TEXT NOT NULL DEFAULT '',
    flag         TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, id)
);

CREATE TABLE decision_breaks (
    workspace TEXT NOT NULL,
    decision  BIGINT NOT NULL,
    break     TEXT NOT NULL,
    version   BIGINT NOT NULL,
    PRIMARY KEY (workspace, decision, break)
);

-- The close of a whole plan, which binds partitions that have yet to appear.
CREATE TABLE closed_plans (
    workspace TEXT NOT NULL,
    plan      TEXT NOT NULL,
    through   TEXT NOT NULL,
    PRIMARY KEY (workspace, plan)
);
