-- +goose Up
-- The Go types of package schedule explain the columns. Times are microseconds since 1970, or 0.

-- Runs is the last run's number. Orders rises with whatever people order, so that a scheduler need watch only this row.
CREATE TABLE flow_pulses (
    workspace TEXT NOT NULL PRIMARY KEY,
    runs      BIGINT NOT NULL,
    orders    BIGINT NOT NULL
);

-- Each timing that a flow has had in production, until its slots are dealt with. Those up to since are.
CREATE TABLE flow_timings (
    workspace TEXT NOT NULL,
    flow      TEXT NOT NULL,
    revision  BIGINT NOT NULL,
    since     BIGINT NOT NULL,
    timing    TEXT NOT NULL,
    PRIMARY KEY (workspace, flow, revision)
);

CREATE TABLE flow_pauses (
    workspace   TEXT NOT NULL,
    environment TEXT NOT NULL,
    flow        TEXT NOT NULL,
    PRIMARY KEY (workspace, environment, flow)
);

-- The files that have started a run.
CREATE TABLE flow_arrivals (
    workspace TEXT NOT NULL,
    flow      TEXT NOT NULL,
    stamp     TEXT NOT NULL,
    run       BIGINT NOT NULL,
    PRIMARY KEY (workspace, flow, stamp)
);

CREATE TABLE flow_runs (
    workspace   TEXT NOT NULL,
    run         BIGINT NOT NULL,
    environment TEXT NOT NULL,
    flow        TEXT NOT NULL,
    date        TEXT NOT NULL,
    cause       TEXT NOT NULL,
    actor       TEXT NOT NULL,
    once        TEXT NOT NULL,
    params      TEXT NOT NULL,
    slot        BIGINT NOT NULL,
    made        BIGINT NOT NULL,
    at_once     BIGINT NOT NULL,
    alone       BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    principal   TEXT NOT NULL,
    state       TEXT NOT NULL,
    paused      BIGINT NOT NULL,
    aside       BIGINT NOT NULL,
    why         TEXT NOT NULL,
    attendant   TEXT NOT NULL,
    deadline    BIGINT NOT NULL,
    began       BIGINT NOT NULL,
    ended       BIGINT NOT NULL,
    PRIMARY KEY (workspace, run)
);
CREATE INDEX flow_runs_by_date ON flow_runs (workspace, flow, environment, date, run);
CREATE INDEX flow_runs_of_flow ON flow_runs (workspace, flow, run);
CREATE INDEX flow_runs_of_date ON flow_runs (workspace, date);
CREATE UNIQUE INDEX flow_runs_once ON flow_runs (workspace, flow, environment, once) WHERE once <> '';
CREATE INDEX flow_runs_open ON flow_runs (workspace, state, flow, environment, date, run) WHERE ended = 0;
CREATE INDEX flow_runs_by_deadline ON flow_runs (workspace, deadline) WHERE deadline > 0;

-- A task of a run, once for each partition that it runs for.
CREATE TABLE flow_tasks (
    workspace   TEXT NOT NULL,
    run         BIGINT NOT NULL,
    seq         BIGINT NOT NULL,
    environment TEXT NOT NULL,
    task        TEXT NOT NULL,
    part        TEXT NOT NULL,
    priority    TEXT NOT NULL,
    state       TEXT NOT NULL,
    waits       BIGINT NOT NULL,
    attempt     BIGINT NOT NULL DEFAULT 0,
    failures    BIGINT NOT NULL DEFAULT 0,
    losses      BIGINT NOT NULL DEFAULT 0,
    reruns      BIGINT NOT NULL DEFAULT 0,
    underway    BIGINT NOT NULL DEFAULT 0,
    holder      TEXT NOT NULL DEFAULT '',
    began       BIGINT NOT NULL DEFAULT 0,
    ended       BIGINT NOT NULL DEFAULT 0,
    due         BIGINT NOT NULL DEFAULT 0,
    awaits      TEXT NOT NULL DEFAULT '',
    awaits_run  BIGINT NOT NULL DEFAULT 0,
    note        TEXT NOT NULL DEFAULT '',
    why         TEXT NOT NULL DEFAULT '',
    result      TEXT NOT NULL DEFAULT '',
    logged      BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, run, seq)
);
CREATE INDEX flow_tasks_queued ON flow_tasks (workspace, environment, priority, run, seq) WHERE state = 'queued';
CREATE INDEX flow_tasks_running ON flow_tasks (workspace, state) WHERE state = 'running';
CREATE INDEX flow_tasks_waiting ON flow_tasks (workspace, awaits, due) WHERE state = 'waiting';

-- The attempts that have ended.
CREATE TABLE flow_attempts (
    workspace TEXT NOT NULL,
    run       BIGINT NOT NULL,
    seq       BIGINT NOT NULL,
    attempt   BIGINT NOT NULL,
    outcome   TEXT NOT NULL,
    why       TEXT NOT NULL,
    began     BIGINT NOT NULL,
    ended     BIGINT NOT NULL,
    PRIMARY KEY (workspace, run, seq, attempt)
);

-- An attempt's log, in pieces. Start is the number of bytes before a piece.
CREATE TABLE flow_logs (
    workspace TEXT NOT NULL,
    run       BIGINT NOT NULL,
    seq       BIGINT NOT NULL,
    attempt   BIGINT NOT NULL,
    start     BIGINT NOT NULL,
    lines     TEXT NOT NULL,
    PRIMARY KEY (workspace, run, seq, attempt, start)
);

-- An alert for one channel. Due is the time of its next try, or 0 once there will be none.
CREATE TABLE flow_alerts (
    workspace TEXT NOT NULL,
    run       BIGINT NOT NULL,
    id        TEXT NOT NULL,
    channel   TEXT NOT NULL,
    version   BIGINT NOT NULL,
    message   TEXT NOT NULL,
    raised    BIGINT NOT NULL,
    due       BIGINT NOT NULL,
    tries     BIGINT NOT NULL DEFAULT 0,
    sent      BIGINT NOT NULL DEFAULT 0,
    why       TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (workspace, run, id, channel)
);
CREATE INDEX flow_alerts_due ON flow_alerts (workspace, due) WHERE due > 0;
