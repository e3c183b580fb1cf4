-- +goose Up
-- The spans of IDs in which the write that ended with an entry of the log changed breaks. Only the latest are kept.
CREATE TABLE break_changes (
    workspace TEXT NOT NULL,
    entry     BIGINT NOT NULL,
    spans     TEXT NOT NULL,
    PRIMARY KEY (workspace, entry)
);

-- Saved filters. One that is shared has the owner ''.
CREATE TABLE break_views (
    workspace TEXT NOT NULL,
    owner     TEXT NOT NULL,
    name      TEXT NOT NULL,
    saved_by  TEXT NOT NULL,
    format    BIGINT NOT NULL,
    sort      TEXT NOT NULL,
    filter    TEXT NOT NULL,
    PRIMARY KEY (workspace, owner, name)
);
