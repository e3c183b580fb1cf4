-- +goose Up
-- So that the checks of a table, those of a date and those in trouble are each found without reading the rest.
CREATE INDEX quality_checks_by_table ON quality_checks (workspace, environment, table_name, id);
CREATE INDEX quality_checks_by_date ON quality_checks (workspace, environment, date, table_name, id);
CREATE INDEX quality_checks_in_trouble ON quality_checks (workspace, environment, id) WHERE outcome <> 'passed';
