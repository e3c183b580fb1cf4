-- +goose Up
-- The log by its filters.
CREATE INDEX log_by_actor ON log (workspace, actor, seq);
CREATE INDEX log_by_action ON log (workspace, action, seq);
CREATE INDEX log_by_time ON log (workspace, at, seq);

-- What waits for approval, and what was decided last.
CREATE INDEX decisions_waiting ON decisions (workspace, requested_at, id, requested_by) WHERE state = 'pending';
CREATE INDEX decisions_decided ON decisions (workspace, decided_at, id) WHERE decided_by <> '';
CREATE INDEX settlements_waiting ON settlements (workspace, id) WHERE state = 'draft';

-- The runs of flows that someone should look at.
CREATE INDEX flow_runs_failed ON flow_runs (workspace, ended) WHERE state = 'failed';
CREATE INDEX flow_alerts_by_time ON flow_alerts (workspace, raised);
