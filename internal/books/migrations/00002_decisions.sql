-- +goose Up
-- The Go type breaks.Request explains these columns.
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
    answer       TEXT NOT NULL DEFAULT '',
    flag         TEXT NOT NULL DEFAULT '',
    balance      TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (workspace, id)
);
CREATE INDEX decisions_by_state ON decisions (workspace, state, id);

-- Each break as it was when the request was made.
CREATE TABLE decision_breaks (
    workspace TEXT NOT NULL,
    decision  BIGINT NOT NULL,
    break     TEXT NOT NULL,
    version   BIGINT NOT NULL,
    held      BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, decision, break)
);
CREATE INDEX decision_breaks_by_break ON decision_breaks (workspace, break, decision);

-- The entries of the log in which a person or a stream touched a break.
CREATE TABLE break_entries (
    workspace TEXT NOT NULL,
    break     TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    PRIMARY KEY (workspace, break, seq)
);

-- The one break of each primary key of a stream, and the position of the last event that changed it.
CREATE TABLE break_keys (
    workspace  TEXT NOT NULL,
    series     BIGINT NOT NULL,
    side       TEXT NOT NULL,
    key_digest TEXT NOT NULL,
    break      TEXT NOT NULL,
    last_event BIGINT NOT NULL,
    PRIMARY KEY (series, side, key_digest)
);

-- The close of a whole plan, which binds partitions that have yet to appear.
CREATE TABLE closed_plans (
    workspace TEXT NOT NULL,
    plan      TEXT NOT NULL,
    through   TEXT NOT NULL,
    PRIMARY KEY (workspace, plan)
);

-- Every run pays for these two, so they serve all filters between them. breaks/page.go says how, and must spell the expression alike.
CREATE INDEX breaks_open_by_age ON breaks (series, ('<' || side || '|' || reason || '/' || currency || '@' || assignee || '>'), id, size) WHERE state = 'open';
CREATE INDEX breaks_open_by_size ON breaks (series, ('<' || side || '|' || reason || '/' || currency || '@' || assignee || '>'), size, id) WHERE state = 'open';
CREATE INDEX breaks_flagged ON breaks (workspace, id) WHERE flag <> '';
