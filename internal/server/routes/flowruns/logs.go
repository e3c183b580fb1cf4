package flowruns

import (
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
)

const aboutLogs = "If a column of the flow is masked for the caller, the logs of the tasks that handle records are withheld."

// AttemptsInput picks attempts of a run.
type AttemptsInput struct {
	RunInput
	Task      string `query:"task"`
	Partition string `query:"partition"`
	Attempt   int    `query:"attempt" minimum:"0" doc:"Only the attempt of this number"`
	Brief     bool   `query:"brief" doc:"Leave out the logs"`
}

// Attempts is tieout flow logs.
var Attempts = api.Define(reading("list-flow-run-attempts", "/flow-runs/{run}/attempts", "List a run's attempts, with their logs", aboutLogs),
	func(c *api.Call, in *AttemptsInput) (*schedule.Attempts, error) {
		v, err := coverOf(c, in.Run)
		if err != nil {
			return nil, err
		}
		list := schedule.Logs
		if in.Brief {
			list = schedule.ListAttempts
		}
		all, err := list(c, c.Session, in.Run, in.Task, in.Partition, in.Attempt)
		if err != nil {
			return nil, err
		}
		for _, a := range all.Attempts {
			v.veil.CoverAttempt(a)
			a.Why, a.Log = v.relative(a.Why), v.relative(a.Log)
		}
		return all, nil
	})

// LogInput names a place in an attempt's log.
type LogInput struct {
	RunInput
	Task      string `query:"task"`
	Partition string `query:"partition"`
	Attempt   int    `query:"attempt" doc:"Its number, from 1"`
	Offset    int    `query:"offset" minimum:"0" doc:"The next of the piece before"`
}

// FollowLog gives what is new in a log.
var FollowLog = api.Define(reading("follow-flow-run-log", "/flow-runs/{run}/log", "Read an attempt's log from an offset, also while it is written",
	"Ask again with next as the offset, until it is done. A log is stored every second. "+aboutLogs), func(c *api.Call, in *LogInput) (*schedule.LogPiece, error) {
	v, err := coverOf(c, in.Run)
	if err != nil {
		return nil, err
	}
	if err := v.veil.Refuse(in.Task); err != nil {
		return nil, err
	}
	piece, err := schedule.LogFrom(c, c.Session, in.Run, in.Task, in.Partition, in.Attempt, in.Offset)
	if err != nil {
		return nil, err
	}
	piece.Text = v.relative(piece.Text)
	return piece, nil
})
