-- +goose Up
-- Settings are the Go type workspace.Settings, as JSON.
CREATE TABLE workspace_sites (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    settings    TEXT NOT NULL,
    PRIMARY KEY (workspace, environment)
);

-- Names of members, grantees, things and columns are in lower case.
CREATE TABLE workspace_members (
    workspace TEXT NOT NULL,
    member    TEXT NOT NULL,
    role      TEXT NOT NULL,
    PRIMARY KEY (workspace, member, role)
);

-- A grant for both environments has the environment ''.
CREATE TABLE workspace_grants (
    workspace   TEXT NOT NULL,
    grantee     TEXT NOT NULL,
    privilege   TEXT NOT NULL,
    pattern     TEXT NOT NULL,
    environment TEXT NOT NULL,
    PRIMARY KEY (workspace, grantee, privilege, pattern, environment)
);

-- Where the key of a workspace's encrypted columns is, and how to know it. The key itself is never in the books.
CREATE TABLE workspace_keys (
    workspace   TEXT PRIMARY KEY,
    file        TEXT NOT NULL,
    fingerprint TEXT NOT NULL
);

-- What an administrator says of a column: masked, encrypted, or cleared, which ends what it would inherit.
CREATE TABLE column_marks (
    workspace TEXT NOT NULL,
    thing     TEXT NOT NULL,
    name      TEXT NOT NULL,
    mark      TEXT NOT NULL,
    PRIMARY KEY (workspace, thing, name)
);

-- Every derivation that has ever been in effect. None is removed, since its values outlast its flow.
CREATE TABLE column_origins (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    from_thing  TEXT NOT NULL,
    from_name   TEXT NOT NULL,
    thing       TEXT NOT NULL,
    name        TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, from_thing, from_name, thing, name)
);

-- The last writing of each table, as the Go type workspace.Freshness, with its columns.
CREATE TABLE catalog_publications (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    columns     TEXT NOT NULL,
    freshness   TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, name)
);

-- What people say of a table in both environments, as the Go type workspace.Description.
CREATE TABLE catalog_descriptions (
    workspace   TEXT NOT NULL,
    name        TEXT NOT NULL,
    declared    BIGINT NOT NULL,
    description TEXT NOT NULL,
    PRIMARY KEY (workspace, name)
);
