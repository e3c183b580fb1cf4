-- +goose Up
-- What the plans and flows of served books may reach. A host for every workspace has the workspace ''.
CREATE TABLE allowed_hosts (
    workspace TEXT NOT NULL,
    pattern   TEXT NOT NULL,
    private   BIGINT NOT NULL,
    note      TEXT NOT NULL,
    added_by  TEXT NOT NULL,
    added_at  TEXT NOT NULL,
    PRIMARY KEY (workspace, pattern)
);

-- A connection, as the Go type workspace.keptConnection. Its secrets are encrypted, under a key that is never in the books.
CREATE TABLE workspace_connections (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    definition  TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, name)
);
