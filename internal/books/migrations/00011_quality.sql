-- +goose Up
-- One run of a table's quality rules. The record is a quality.Check as JSON, and samples are those of its results, by position, or ''.
-- The series is the same for one partition on all dates. A row_count of -1 was not measured.
CREATE TABLE quality_checks (
    workspace   TEXT NOT NULL,
    id          BIGINT NOT NULL,
    environment TEXT NOT NULL,
    table_name  TEXT NOT NULL,
    series      TEXT NOT NULL,
    date        TEXT NOT NULL,
    flow        TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    row_count   BIGINT NOT NULL,
    format      BIGINT NOT NULL,
    record      TEXT NOT NULL,
    samples     TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);
CREATE INDEX quality_checks_by_series ON quality_checks (workspace, environment, table_name, series, id);
