// Package status says where the books stand: which dates have run, and what is still open.
package status

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
)

// Options narrow a report. From and Through bound both the dates and the breaks that it counts.
type Options struct {
	Plan      string `json:"plan,omitempty"`
	Partition string `json:"partition,omitempty"`
	From      string `json:"from,omitempty"`
	Through   string `json:"through,omitempty"`
	// AsOf replaces each series' today, by which breaks age.
	AsOf string `json:"as_of,omitempty"`
}

// Report is the state of a workspace.
type Report struct {
	Workspace string `json:"workspace"`
	// Open and Overdue are of runs. Live breaks are counted apart, since a run may have the same rows.
	Open        int64   `json:"open"`
	Overdue     int64   `json:"overdue"`
	LiveOpen    int64   `json:"live_open,omitempty"`
	LiveOverdue int64   `json:"live_overdue,omitempty"`
	Plans       []*Plan `json:"plans"`

	options Options
}

// Plan adds up the chosen partitions of a plan: its runs, or what its watch has found.
type Plan struct {
	Plan  string    `json:"plan"`
	Live  bool      `json:"live,omitempty"`
	Sides [2]string `json:"sides"` // as of its latest run
	Standing
	Requests    int64        `json:"waiting_requests"`
	Quarantined int64        `json:"quarantined,omitempty"`
	Dates       []*Date      `json:"dates"`
	Partitions  []*Partition `json:"partitions"`
}

// Partition is one series.
type Partition struct {
	Partition string `json:"partition"`
	Standing
	Skipped []Span `json:"skipped"`
}

// Standing is where a plan or a partition stands.
type Standing struct {
	LastRun       string `json:"last_run"`
	ClosedThrough string `json:"closed_through"` // for a plan, the earliest of its partitions'
	Open
	Flagged int64 `json:"flagged"`
}

// Of reports on the session's workspace, as it is at one moment.
func Of(ctx context.Context, s books.Session, o Options) (*Report, error) {
	return o.report(ctx, s, o.planOf)
}

func (o Options) report(ctx context.Context, s books.Session, planOf func(*books.Tx, []*books.Series) (*Plan, error)) (*Report, error) {
	if err := cmp.Or(figures.CheckRange(o.From, o.Through), figures.CheckDates(o.AsOf)); err != nil {
		return nil, err
	}
	r := &Report{Workspace: s.Workspace, Plans: []*Plan{}, options: o}
	return r, s.Read(ctx, "status", func(tx *books.Tx) error {
		all, err := tx.AllSeries(o.Plan, o.Partition)
		if err != nil {
			return err
		}
		for _, series := range ByPlan(all) {
			p, err := planOf(tx, series)
			if err != nil {
				return err
			}
			if r.Plans = append(r.Plans, p); p.Live {
				r.LiveOpen, r.LiveOverdue = r.LiveOpen+p.Breaks, r.LiveOverdue+p.Overdue
			} else {
				r.Open, r.Overdue = r.Open+p.Breaks, r.Overdue+p.Overdue
			}
		}
		return nil
	})
}

// ByPlan splits series, in the order in which the books give them, into those of each plan.
func ByPlan(all []*books.Series) (plans [][]*books.Series) {
	for i, s := range all {
		if i == 0 || s.Plan != all[i-1].Plan || s.Live != all[i-1].Live {
			plans = append(plans, nil)
		}
		plans[len(plans)-1] = append(plans[len(plans)-1], s)
	}
	return plans
}

// measured is what a report needs of one series.
type measured struct {
	*books.Series
	runs    []*books.Run
	open    *counter
	flagged int64
}

// measure reads every open break of a series.
func (o Options) measure(tx *books.Tx, s *books.Series) (m measured, err error) {
	m.Series = s
	if m.runs, err = tx.Runs(s.ID, "1 = 1"); err != nil {
		return m, err
	}
	if m.open, err = count(tx, s, o); err != nil {
		return m, err
	}
	_, err = tx.Get(`SELECT count(*) FROM breaks WHERE workspace = $1 AND flag <> '' AND series + 0 = $2 AND date BETWEEN $3 AND $4`,
		[]any{tx.Workspace, s.ID, o.From, cmp.Or(o.Through, endOfTime)}, &m.flagged)
	return m, err
}

func (o Options) planOf(tx *books.Tx, series []*books.Series) (*Plan, error) {
	var sides [2]string
	_, err := tx.Get(`SELECT left_side, right_side FROM runs r JOIN series s ON s.id = r.series
		WHERE s.workspace = $1 AND s.plan = $2 AND r.place = (SELECT max(place) FROM runs WHERE series = s.id) ORDER BY r.place DESC, s.id LIMIT 1`,
		[]any{tx.Workspace, series[0].Plan}, &sides[0], &sides[1])
	parts := make([]measured, len(series))
	for i := 0; err == nil && i < len(series); i++ {
		parts[i], err = o.measure(tx, series[i])
	}
	if err != nil {
		return nil, err
	}
	p := o.addUp(sides, parts)
	return p, o.addWaiting(tx, p, series)
}

func (o Options) addUp(sides [2]string, parts []measured) *Plan {
	p := &Plan{Plan: parts[0].Plan, Live: parts[0].Live, Sides: sides, Standing: Standing{ClosedThrough: parts[0].ClosedThrough}}
	dates, whole := calendar{}, newCounter()
	for _, m := range parts {
		part := &Partition{m.Partition, Standing{LastRun(m.runs), m.ClosedThrough, m.open.result(), m.flagged}, Skipped(m.runs, o.From, o.Through)}
		dates.add(m.runs, sides, part.Skipped)
		whole.merge(m.open)
		p.Partitions, p.Flagged = append(p.Partitions, part), p.Flagged+part.Flagged
		p.LastRun, p.ClosedThrough = max(p.LastRun, part.LastRun), min(p.ClosedThrough, m.ClosedThrough)
	}
	p.Open, p.Dates = whole.result(), dates.list(o, p, whole)
	return p
}

// addWaiting counts the requests and the entries in quarantine that wait for someone.
func (o Options) addWaiting(tx *books.Tx, p *Plan, series []*books.Series) (err error) {
	for _, s := range series {
		var held int64
		if _, err := tx.Get(`SELECT count(*) FROM quarantine WHERE series = $1 AND state = 'held'`, []any{s.ID}, &held); err != nil {
			return err
		}
		p.Quarantined += held
	}
	p.Requests, err = Waiting(tx, series, o.From, o.Through)
	return err
}

const endOfTime = "9999-12-31"

// Waiting counts the pending requests that hold a break of some series, dated within a range.
func Waiting(tx *books.Tx, series []*books.Series, from, through string) (int64, error) {
	chosen, requests := map[int64]bool{}, map[int64]bool{}
	for _, s := range series {
		chosen[s.ID] = true
	}
	err := tx.Each(`SELECT DISTINCT d.id, b.series FROM decisions d CROSS JOIN decision_breaks l CROSS JOIN breaks b
		WHERE d.workspace = $1 AND d.state = 'pending' AND l.workspace = $1 AND l.decision = d.id AND b.id = l.break AND b.date BETWEEN $2 AND $3`,
		[]any{tx.Workspace, from, cmp.Or(through, endOfTime)}, func(scan books.Scan) error {
			var request, series int64
			err := scan(&request, &series)
			if chosen[series] {
				requests[request] = true
			}
			return err
		})
	return int64(len(requests)), err
}
