package trace

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/matched"
)

// stop counts rows that go no further, together with others that have the same reason.
func (s *Step) stop(reason string, rows int, detail string) {
	if i := slices.IndexFunc(s.Stops, func(other Stop) bool { return other.Reason == reason && other.Detail == detail }); i >= 0 {
		s.Stops[i].Rows += rows
	} else {
		s.Stops = append(s.Stops, Stop{reason, rows, detail})
	}
}

func (t *tracer) sumUp(s *Step, counterparts []*row) error {
	rows := make([]*matched.Row, len(counterparts))
	for i, r := range counterparts {
		rows[i] = &r.Row
	}
	if len(rows) == 0 {
		return nil
	}
	veil, err := t.veils.Of(counterparts[0].series)
	if err == nil {
		s.Counterparts, err = groupOf(rows, veil)
	}
	return err
}

// tellMatch lists the rows that were followed and all their counterparts, and only counts the rest.
func (t *tracer) tellMatch(step *Step, series *books.Series, m *matched.Match, followed map[string]bool) (err error) {
	if step.MatchCount++; step.MatchCount > mostListed && !t.All {
		return nil
	}
	veil, err := t.veils.Of(series)
	if err != nil {
		return err
	}
	told := &Match{Partition: series.Partition, On: m.On, Pass: m.Pass}
	if told.Decision, err = t.decision(m.Decision); err != nil {
		return err
	}
	var parts [2][]*matched.Row
	for i := range m.Rows {
		if r := &m.Rows[i]; r.Side == step.Side {
			parts[0] = append(parts[0], r)
		} else {
			parts[1] = append(parts[1], r)
		}
	}
	for i, rows := range parts {
		if len(rows) == 0 {
			continue
		}
		g, err := groupOf(rows, veil)
		if err != nil {
			return err
		}
		if isOffset := len(parts[1]) == 0; i == 0 && !isOffset {
			rows = slices.DeleteFunc(rows, func(r *matched.Row) bool { return !followed[r.ID] })
		}
		for _, r := range listed(t, rows) {
			shown, err := describe(r, veil)
			if err != nil {
				return err
			}
			g.Rows = append(g.Rows, shown)
		}
		told.Sides = append(told.Sides, g)
	}
	step.Matches = append(step.Matches, told)
	return nil
}

var breakWords = map[books.State]string{
	books.Opened: "an open break", books.WrittenOff: "written off", books.Withdrawn: "withdrawn by a correction",
}

func (t *tracer) tellBreak(step *Step, r *row) (err error) {
	step.stop(string(r.State), 1, fmt.Sprintf("%s in %s", breakWords[r.State], step.Plan))
	if step.BreakCount++; step.BreakCount > mostListed && !t.All {
		return nil
	}
	veil, err := t.veils.Of(r.series)
	if err != nil {
		return err
	}
	b := &Break{Partition: r.series.Partition, State: r.State, Reason: r.Reason, Detail: veil.Cover(&r.Break, nil).Detail, Assignee: r.Assignee, EndedOn: r.EndedOn}
	if b.Row, err = describe(&r.Row, veil); err != nil {
		return err
	}
	if b.Decision, err = t.decision(r.Decision); err != nil {
		return err
	}
	today, err := figures.Today(t.tx, r.series)
	if r.State == books.Opened {
		b.Age, b.Pending = max(0, books.DaysBetween(r.Date, today)), today < r.Due
	}
	step.Breaks = append(step.Breaks, b)
	return err
}

func (t *tracer) decision(id int64) (*Decision, error) {
	if id == 0 {
		return nil, nil
	}
	d := &Decision{ID: id}
	_, err := t.tx.Get(`SELECT requested_by, decided_by, note FROM decisions WHERE workspace = $1 AND id = $2`, []any{t.tx.Workspace, id},
		&d.RequestedBy, &d.ApprovedBy, &d.Note)
	return d, err
}
