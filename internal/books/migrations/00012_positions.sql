-- +goose Up
-- How far an incremental sync has got, for a target that cannot keep that with its rows. Reached is JSON with a format, or empty.
CREATE TABLE flow_positions (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    target      TEXT NOT NULL,
    part        TEXT NOT NULL,
    reached     TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, target, part)
);
