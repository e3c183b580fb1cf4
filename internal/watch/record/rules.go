package record

import (
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/ruling"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/spec"
)

// rules are a plan's grace: and breaks:, which are for the rows of its sides and not for violations.
type rules struct {
	keeping plan.Keeping
	sides   map[string]*plan.Side
	today   int64
	judge   ruling.Judge
	fields  column.Batch
}

// rulesOf also fills in what the customs take from the plan.
func rulesOf(w *spec.Watch, customs *books.Customs) (*rules, error) {
	if w.Sides[0] == "" {
		return new(rules), nil
	}
	p, err := plan.Parse(w.File, w.Text, w.Args)
	if err != nil {
		return nil, err
	}
	customs.Left = p.Sides[plan.Left].Name
	for _, pass := range p.Passes {
		if pass.Compares() {
			customs.Opposite, customs.Same = customs.Opposite || pass.Opposite, customs.Same || !pass.Opposite
		}
	}
	r := &rules{keeping: p.Keeping, sides: map[string]*plan.Side{}}
	for _, side := range p.Sides { // without their cleaning, which may hold large lookups
		r.sides[side.Name] = &plan.Side{Index: side.Index, Fields: side.Fields}
	}
	return r, nil
}

func (r *rules) any() bool {
	return len(r.keeping.Rules[plan.Left])+len(r.keeping.Rules[plan.Right]) > 0
}

// Due implements breaks.Rules.
func (r *rules) Due(b *books.Break) string {
	if r.sides[b.Side] == nil {
		return b.Date
	}
	return books.DateOfDay(r.keeping.Due(books.DayOf(b.Date)))
}

// Apply implements breaks.Rules.
func (r *rules) Apply(shapes map[int64]*books.Shape, open []*books.Break) {
	for name, side := range r.sides {
		if len(r.keeping.Rules[side.Index]) == 0 {
			continue
		}
		for some := range slices.Chunk(slices.DeleteFunc(slices.Clone(open), func(b *books.Break) bool { return b.Side != name }), 1024) {
			r.rule(side, shapes, some)
		}
	}
}

// rule flags a break on which a rule fails, and leaves it open. A run would stop, but findings must go on being recorded.
func (r *rules) rule(side *plan.Side, shapes map[int64]*books.Shape, list []*books.Break) {
	if err := r.try(side, shapes, list); err != nil {
		if half := len(list) / 2; half > 0 {
			r.rule(side, shapes, list[:half])
			r.rule(side, shapes, list[half:])
		} else if list[0].Flag == "" {
			list[0].Flag = books.Storable("the rules for breaks failed on it: " + err.Error())
		}
		return
	}
	for i, b := range list {
		writeOff, assignee := r.judge.Verdict(i)
		if assignee != "" && b.AssignedBy == "" {
			b.Assignee = assignee
		}
		if writeOff && !b.Reopened {
			b.State, b.EndedOn = books.WrittenOff, max(books.DateOfDay(r.today), b.Date)
		}
	}
}

func (r *rules) try(side *plan.Side, shapes map[int64]*books.Shape, list []*books.Break) error {
	r.judge.Reset(len(list))
	r.fields.Shape(len(list), len(side.Fields))
	for slot, f := range side.Fields {
		r.fields.Cols[slot].ResetNull(f.Type, len(list))
	}
	keys := make([]string, len(list))
	for i, b := range list {
		cells, err := kept.ParseCells(b.Cells, nil)
		for slot := 0; err == nil && slot < len(side.Fields); slot++ {
			if at := shapes[b.Shape].Slot(side.Fields[slot].Name); at >= 0 {
				var v column.Value
				v, err = kept.ParseCell(cells[at], side.Fields[slot].Type)
				r.fields.Cols[slot].Set(i, v)
			}
		}
		if err != nil {
			return err
		}
		keys[i] = b.Lines
		day := books.DayOf(b.Date)
		today := max(r.today, day) // a source's clock may be ahead
		r.judge.Note(i, today-day, b.Reason, today < books.DayOf(b.Due))
	}
	return r.judge.Apply(r.keeping.Rules[side.Index], side.Index, &r.fields, keys)
}
