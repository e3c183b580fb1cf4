package story

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/recon/result"
)

// listing is one side's part of a row of the result.
type listing struct {
	side        int
	state       string
	records     string
	row         int
	head, cells []string
}

// eachListing goes through the tables that account for the records, or only those of some states.
func (t *teller) eachListing(ctx context.Context, visit func(*listing), states ...string) error {
	var l listing
	read := func(state, name string, columns int, each func()) error {
		if !slices.Contains(t.summary.Files, name) || states != nil && !slices.Contains(states, state) {
			return nil
		}
		rows := result.OpenListed(t.dir, name, columns)
		for l.state, l.head = state, rows.Header; rows.Cells != nil && ctx.Err() == nil; rows.Next() {
			l.row, l.cells = l.row+1, rows.Cells
			each()
		}
		return cmp.Or(rows.Close(), ctx.Err())
	}
	offer := func(side, cell int) {
		l.side, l.records = side, result.Unguarded(l.cells[cell])
		visit(&l)
	}
	err := read(matched, "matches.csv", 4, func() { offer(0, 1); offer(1, 2) })
	for side := range t.books {
		first, name := func() { offer(side, 0) }, t.sideName(side)+".csv"
		err = cmp.Or(err, read(unmatched, "breaks-"+name, 4, first), read(dropped, "dropped-"+name, 2, first), read(rejected, "rejects-"+name, 5, first))
	}
	return err
}

func (t *teller) outcomeOf(l *listing) Outcome {
	text := func(i int) string { return result.Unguarded(l.cells[i]) }
	o := Outcome{Side: t.sideName(l.side), State: l.state, Lines: report.Brief(l.records), other: t.sideName(1 - l.side), row: l.row}
	switch o.cells[l.side] = l.records; l.state {
	case matched:
		o.Pass, o.cells[1-l.side], o.Difference = text(0), text(2-l.side), l.cells[3]
	case unmatched:
		o.Reason, o.cells[1-l.side], o.Detail = text(1), text(2), text(3)
	case dropped:
		o.Rule = text(1)
	default:
		o.Detail = text(3)
	}
	o.Counterpart = report.Brief(o.cells[1-l.side])
	return o
}

// findSubjects finds the outcome of each subject, or else the records around its line.
func (t *teller) findSubjects(ctx context.Context) error {
	subjects := slices.DeleteFunc(slices.Clone(t.subjects), func(s *subject) bool { return s.Outcome != nil && s.Outcome.State != "" })
	for _, s := range subjects {
		s.Outcome = new(Outcome)
	}
	err := t.eachListing(ctx, func(l *listing) {
		for _, s := range subjects {
			if s.side != l.side || s.Outcome.State != "" || !lists(l.records, s.Name) {
				continue
			}
			*s.Outcome = t.outcomeOf(l)
			if l.state == rejected {
				s.Text = result.Unguarded(l.cells[4])
			}
			for i := 4; l.state == unmatched && i < len(l.cells); i++ { // these stand if the inputs have changed
				s.Fields = append(s.Fields, Value{result.Unguarded(l.head[i]), orNull(result.Unguarded(l.cells[i]))})
			}
		}
	})
	subjects = slices.DeleteFunc(subjects, func(s *subject) bool { return s.Outcome.State != "" })
	if err != nil || len(subjects) == 0 {
		return err
	}
	return t.eachListing(ctx, func(l *listing) {
		for _, s := range subjects {
			if s.side == l.side {
				s.noteNeighbours(l.records)
			}
		}
	})
}

func (s *subject) noteNeighbours(records string) {
	file, _, _ := split(s.Name)
	for name := range strings.FieldsSeq(records) {
		switch prefix, _, _ := split(name); {
		case prefix != file:
		case compareNames(name, s.Name) < 0 && (s.before == "" || compareNames(name, s.before) > 0):
			s.before = strings.Clone(name)
		case compareNames(name, s.Name) > 0 && (s.after == "" || compareNames(name, s.after) < 0):
			s.after = strings.Clone(name)
		}
	}
}

// lists reports whether a cell names a record.
func lists(cell, name string) bool {
	for listed := range strings.SplitSeq(cell, " ") {
		if listed == name {
			return true
		}
	}
	return false
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return new(strings.Clone(text))
}

// want returns the outcome of a record, which is empty until lookUp.
func (t *teller) want(side int, name string) *Outcome {
	if t.wanted[side] == nil {
		t.wanted[side] = map[string]*Outcome{}
	}
	if t.wanted[side][name] == nil {
		t.wanted[side][name] = new(Outcome)
	}
	return t.wanted[side][name]
}

func (t *teller) lookUp(ctx context.Context) error {
	return t.eachListing(ctx, func(l *listing) {
		for name := range strings.SplitSeq(l.records, " ") {
			if o := t.wanted[l.side][name]; o != nil {
				*o = t.outcomeOf(l)
				o.cells = [2]string{}
			}
		}
	})
}

// findSuggestions gives each pass the first of its suggestions that name every subject.
func (t *teller) findSuggestions() error {
	const name, most = "suggestions.csv", 10
	if !slices.Contains(t.summary.Files, name) {
		return nil
	}
	rows := result.OpenListed(t.dir, name, 6)
	for ; rows.Cells != nil; rows.Next() {
		text := func(i int) string { return result.Unguarded(rows.Cells[i]) }
		if slices.ContainsFunc(t.subjects, func(s *subject) bool { return !lists(text(1+s.side), s.Name) }) {
			continue
		}
		for _, p := range t.story.Passes {
			if p.Name == text(0) && len(p.Suggestions) < most {
				p.Status, p.Suggestions = Suggested, append(p.Suggestions, Suggestion{
					t.summary.Left + ":" + report.Brief(text(1)), t.summary.Right + ":" + report.Brief(text(2)), text(3), text(5),
				})
			}
		}
	}
	return rows.Close()
}
