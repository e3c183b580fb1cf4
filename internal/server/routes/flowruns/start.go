package flowruns

import (
	"cmp"
	"net/http"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
)

// Order is what a trigger and a backfill share.
type Order struct {
	Flow        string            `json:"flow"`
	Environment string            `json:"environment,omitempty" doc:"development, or by default production"`
	Params      map[string]string `json:"params,omitempty" doc:"Values for the flow's parameters"`
	Alone       bool              `json:"alone,omitempty" doc:"Wait for no other flow"`
}

func (o Order) request() (schedule.Request, error) {
	e, err := environment(o.Environment)
	return schedule.Request{Environment: e, Flow: o.Flow, Params: o.Params, Alone: o.Alone}, err
}

// TriggerOrder asks for one run.
type TriggerOrder struct {
	Order
	Date string `json:"date,omitempty" doc:"The business date; by default that of a slot now"`
	Key  string `json:"key,omitempty" doc:"Starts no second run of the flow for as long as the first is kept, whoever sends it; by default the Idempotency-Key"`
}

// TriggerInput is a TriggerOrder.
type TriggerInput struct{ Body TriggerOrder }

// Trigger is tieout flow trigger.
var Trigger = api.Define(api.Route{
	ID: "trigger-flow", Method: http.MethodPost, Path: "/flow-runs", Status: http.StatusAccepted, Area: api.Flows, Needs: steering,
	Summary: "Queue a run of a flow", About: "In production it needs the role operator, as do all orders to runs.",
}, func(c *api.Call, in *TriggerInput) (*schedule.Run, error) {
	q, err := in.Body.request()
	if err != nil {
		return nil, err
	}
	defer c.Bell.Ring()
	run, err := schedule.Trigger(c, c.Session, q, in.Body.Date, cmp.Or(in.Body.Key, c.Request.Header.Get("Idempotency-Key")))
	if err != nil {
		return nil, err
	}
	return run, coverRuns(c, run)
})

// BackfillOrder asks for a run for each date of a range.
type BackfillOrder struct {
	Order
	From    string `json:"from" doc:"The first business date"`
	Through string `json:"through" doc:"The last business date"`
	Again   bool   `json:"again,omitempty" doc:"Run the dates that have succeeded, too"`
	AtOnce  int    `json:"at_once,omitempty" doc:"How many runs may be under way; by default the flow's at_once"`
}

func (o BackfillOrder) dates() schedule.Range {
	return schedule.Range{From: o.From, Through: o.Through, Again: o.Again, AtOnce: o.AtOnce}
}

// BackfillInput is a BackfillOrder.
type BackfillInput struct{ Body BackfillOrder }

// Backfill is tieout flow backfill.
var Backfill = api.Define(api.Route{
	ID: "backfill-flow", Method: http.MethodPost, Path: "/flow-runs/backfill", Status: http.StatusAccepted, Area: api.Flows, Needs: steering,
	Summary: "Queue a run for each date of a range that the flow's schedule has",
	About:   "Dates that have succeeded or are under way are left out, and their runs are listed as standing. A range has up to 3,660 dates.",
}, func(c *api.Call, in *BackfillInput) (*schedule.Backfilled, error) {
	q, err := in.Body.request()
	if err != nil {
		return nil, err
	}
	defer c.Bell.Ring()
	return schedule.Backfill(c, c.Session, q, in.Body.dates())
})

// PreviewBackfill says what Backfill would do.
var PreviewBackfill = api.Define(api.Route{
	ID: "preview-flow-backfill", Method: http.MethodPost, Path: "/flow-runs/backfill/preview", ReadOnly: true, Area: api.Flows, Needs: steering,
	Summary: "List the runs that a backfill would queue, and queue none",
}, func(c *api.Call, in *BackfillInput) (*schedule.Backfilled, error) {
	q, err := in.Body.request()
	if err != nil {
		return nil, err
	}
	return schedule.PreviewBackfill(c, c.Session, q, in.Body.dates())
})
