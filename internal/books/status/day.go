package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
)

// SkippedDays is how long a skipped date stays among those that are late, unless it is closed first.
const SkippedDays = 31

// Day is where a workspace stands on the latest business date that any plan has run.
type Day struct {
	Date string `json:"date" doc:"Empty if nothing has been run"`
	// These four leave out live breaks, since a run may have the same rows.
	Open      int64  `json:"open"`
	Overdue   int64  `json:"overdue"`
	OldestAge int    `json:"oldest_age" doc:"In days"`
	MatchRate string `json:"match_rate" doc:"The percentage of the date's rows that its runs matched, rounded down; empty if it had none"`

	Flagged  int64      `json:"flagged"`
	Assigned []Assigned `json:"assigned" doc:"The caller's open breaks, for each spelling of their name"`
	Plans    []*DayPlan `json:"plans"`
}

// Assigned is someone's open breaks.
type Assigned struct {
	Assignee string `json:"assignee"`
	Open     int64  `json:"open"`
}

// DayPlan is a plan's part in a Day.
type DayPlan struct {
	Plan string `json:"plan"`
	Live bool   `json:"live,omitempty" doc:"These are the breaks of a watch, which have no amounts here"`
	Standing
	Partitions int    `json:"partitions"`
	Partition  string `json:"partition,omitempty" doc:"Its name, if there is only one"`
	Latest     *Cell  `json:"latest,omitempty" doc:"The plan's own last date"`
	Awaited    []Late `json:"awaited" doc:"The dates after each partition's last run"`
	Skipped    []Late `json:"skipped" doc:"The dates between runs that have none, are not closed, and are within 31 days"`
}

// Late is some dates that a partition lacks.
type Late struct {
	Partition string `json:"partition"`
	Span
}

// Day reports on the session's workspace, for its actor.
func (b *Board) Day(ctx context.Context, s books.Session) (*Day, error) {
	n, err := b.current(ctx, s)
	if err != nil {
		return nil, err
	}
	d := &Day{Assigned: []Assigned{}, Plans: []*DayPlan{}}
	if d.Date, err = n.latest(); err != nil {
		return nil, err
	}
	mine := map[string]int64{}
	err = s.Read(ctx, "status", func(tx *books.Tx) error {
		veils := access.NewVeils(tx)
		for _, g := range n.plans {
			if err := d.add(tx, veils, g); err != nil {
				return err
			}
			for to, count := range g.assigned() {
				if strings.EqualFold(to, tx.Actor) {
					mine[to] += count
				}
			}
		}
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(mine)) {
		d.Assigned = append(d.Assigned, Assigned{name, mine[name]})
	}
	var rows, matched int64
	for _, p := range d.Plans {
		if p.Latest != nil && p.Latest.Date == d.Date {
			rows, matched = rows+p.Latest.Rows, matched+p.Latest.Matched
		}
	}
	d.MatchRate = percent(matched, rows)
	return d, err
}

func (d *Day) add(tx *books.Tx, veils *access.Veils, g *group) error {
	p, err := g.reportAt(tx)
	if err != nil {
		return err
	}
	one := &DayPlan{Plan: p.Plan, Live: p.Live, Standing: p.Standing, Partitions: len(p.Partitions), Awaited: []Late{}, Skipped: []Late{}}
	if d.Plans, d.Flagged = append(d.Plans, one), d.Flagged+p.Flagged; p.Live {
		return nil
	}
	d.Open, d.Overdue, d.OldestAge = d.Open+p.Breaks, d.Overdue+p.Overdue, max(d.OldestAge, p.OldestAge)
	if one.Partitions == 1 {
		one.Partition = p.Partitions[0].Partition
	}
	if p.LastRun != "" {
		one.Latest = p.cellOn(p.LastRun, d.Date)
	}
	for _, part := range p.Partitions {
		one.noteLate(part, d.Date)
	}
	hides, err := g.hidesAmounts(veils)
	if hides {
		one.Open = one.covered()
	}
	return err
}

func (p *DayPlan) noteLate(part *Partition, latest string) {
	if part.LastRun == "" {
		return
	}
	firstOpen := books.AddDays(cmp.Or(part.ClosedThrough, startOfTime), 1)
	if from := max(books.AddDays(part.LastRun, 1), firstOpen); from <= latest {
		p.Awaited = append(p.Awaited, Late{part.Partition, Span{from, latest}})
	}
	recent := max(firstOpen, books.AddDays(latest, -SkippedDays))
	for _, span := range part.Skipped {
		if span.Through >= recent {
			p.Skipped = append(p.Skipped, Late{part.Partition, Span{max(span.From, recent), span.Through}})
		}
	}
}

// reportAt is the group's report, or for a live one its counts by the clock.
func (g *group) reportAt(tx *books.Tx) (_ *Plan, err error) {
	if !g.live() {
		return g.report()
	}
	todays := map[int64]string{}
	for _, r := range g.records {
		if todays[r.ID], err = figures.Today(tx, r.Series); err != nil {
			return nil, err
		}
	}
	return Options{}.planFrom(g.sides, g.records, todays)
}
