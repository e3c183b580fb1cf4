// Package overview is the API for where the books stand: the day, the calendar and the trends, what waits for approval, and closing, tracing and proving.
package overview

import (
	"strings"

	"github.com/tieout/tieout/internal/books/status"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/inbox"
)

// All are its endpoints.
var All = []api.Endpoint{Status, Day, Calendar, Trends, Troubles, Approvals, Decisions, Close, PreviewClose, Trace, Prove}

// Scope narrows an operation to some series and business dates.
type Scope struct {
	Plan      string `query:"plan"`
	Partition string `query:"partition"`
	From      string `query:"from" doc:"The first business date, as 2026-11-01"`
	Through   string `query:"through" doc:"The last business date"`
}

// StatusInput narrows a report.
type StatusInput struct {
	Scope
	AsOf string `query:"as_of" doc:"The date by which breaks age; by default each partition's last run"`
}

// Status is tieout status.
var Status = api.Define(api.Route{
	ID: "get-status", Path: "/status", Area: api.Plans, Needs: api.Viewer, Summary: "Show plans by dates, with open amounts and ages",
}, func(c *api.Call, in *StatusInput) (*status.Report, error) {
	return c.Board.Report(c, c.Session, status.Options{Plan: in.Plan, Partition: in.Partition, From: in.From, Through: in.Through, AsOf: in.AsOf})
})

// Day is the top of the page Today.
var Day = api.Define(api.Route{
	ID: "get-day", Path: "/status/day", Area: api.Plans, Needs: api.Viewer, Summary: "Say what ties out on the latest date, what is late, and which breaks are the caller's",
}, func(c *api.Call, _ *api.None) (*status.Day, error) { return c.Board.Day(c, c.Session) })

// Window is some days that end on a date.
type Window struct {
	Plan    string `query:"plan" doc:"Only this plan"`
	Through string `query:"through" doc:"The last business date; by default the latest that was run"`
	Days    int    `query:"days" minimum:"0" maximum:"366" doc:"31 by default"`
}

func (w Window) plain() status.Window {
	return status.Window{Plan: w.Plan, Through: strings.TrimSpace(w.Through), Days: w.Days}
}

// CalendarInput says which part of the calendar.
type CalendarInput struct {
	Window
	Expand string `query:"expand" doc:"A plan whose partitions also get a row each. It is these that are paged"`
	api.Paging
}

// Calendar has a cell for each plan and date.
var Calendar = api.Define(api.Route{
	ID: "get-calendar", Path: "/status/calendar", Area: api.Plans, Needs: api.Viewer, Summary: "Say of each plan and date whether it ties out",
}, func(c *api.Call, in *CalendarInput) (*status.Grid, error) {
	return c.Board.Grid(c, c.Session, in.plain(), status.Expansion{Plan: in.Expand, After: in.After, Limit: in.Size()})
})

// Trends has a point for each date.
var Trends = api.Define(api.Route{
	ID: "get-trends", Path: "/status/trends", Area: api.Plans, Needs: api.Viewer, Summary: "Give each date's match rate, and what was open at its end",
	About: "A break counts from its own date until the one on which it ended, as the books now state these. Live breaks are left out.",
}, func(c *api.Call, in *Window) (*status.Trends, error) { return c.Board.Trends(c, c.Session, in.plain()) })

// Troubles are the flows' part of the day.
var Troubles = api.Define(api.Route{
	ID: "list-flow-troubles", Path: "/status/flows", Area: api.Flows, Needs: api.Viewer, Summary: "List the runs in production that have failed or are past a deadline",
}, func(c *api.Call, _ *api.None) (*schedule.Troubles, error) { return schedule.TroublesOf(c, c.Session) })

// ApprovalsInput says which part of the inbox.
type ApprovalsInput struct {
	api.Paging
	Whose      string `query:"whose" enum:"to_decide,own,others" doc:"Only what the caller may decide, what they asked for, or the rest"`
	CountsOnly bool   `query:"counts_only" doc:"Give no items"`
}

// Approvals is the inbox.
var Approvals = api.Define(api.Route{
	ID: "list-approvals", Path: "/approvals", Area: api.Workspace, Needs: api.Viewer,
	Summary: "List the requests on breaks, the settlements and the flows that wait for approval, oldest first",
}, func(c *api.Call, in *ApprovalsInput) (*inbox.Page, error) {
	l := inbox.Listing{Whose: inbox.Whose(in.Whose), After: in.After}
	if !in.CountsOnly {
		l.Limit = in.Size()
	}
	return inbox.Waiting(c, c.Session, l)
})

// DecisionsInput says how many.
type DecisionsInput struct {
	Limit int `query:"limit" minimum:"0" maximum:"1000" doc:"The most items to give; 50 by default"`
}

// Decisions are what has lately left the inbox.
var Decisions = api.Define(api.Route{
	ID: "list-recent-decisions", Path: "/approvals/decided", Area: api.Workspace, Needs: api.Viewer,
	Summary: "List the latest decisions on requests, settlements and flows, newest first", About: "The audit log has them all.",
}, func(c *api.Call, in *DecisionsInput) (*inbox.Decisions, error) {
	return inbox.Decided(c, c.Session, api.Paging{Limit: in.Limit}.Size())
})
