package story

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
)

// tracer takes one record through its side's rules, one at a time.
type tracer struct {
	*teller
	*subject
	books *books
	batch column.Batch // of one row
	first int64        // of the records that it stands for by now
	ended bool
}

var onlyRow = []int32{0}

// retrace gives a subject its cells, what each rule did to it, and its fields.
func (t *teller) retrace(ctx context.Context, s *subject, b *books, o *original) error {
	if err := o.find(ctx); err != nil {
		return err
	}
	if err := o.readCells(ctx); err != nil {
		return err
	}
	first, _, _ := strings.Cut(s.Outcome.cells[s.side], " ")
	r := &tracer{teller: t, subject: s, books: b}
	var known bool
	if r.first, known = b.Names.Order(s.Name); !known {
		return o.changed()
	}
	readable, err := o.read(ctx, o.input.Source, func(read *column.Batch) {
		new(clean.Cleaner).Enter(b.Program.Entry(o.input.Source), read, 0, []int64{r.first})
		var types []column.Type
		for _, f := range b.Fields {
			types = append(types, f.Read)
		}
		r.batch = batchOf(types, [][]column.Value{valuesAt(read, types, 0)})
	})
	if err != nil || !readable {
		return err
	}
	alone := first == s.Name && !strings.Contains(s.Outcome.cells[s.side], " ")
	if err := r.apply(ctx, b.Rules, true, alone); err != nil {
		return err
	}
	s.order = r.first
	s.takeFields(b, &r.batch, 0)
	return nil
}

func (s *subject) takeFields(b *books, rows *column.Batch, i int) {
	s.Fields = s.Fields[:0]
	for slot, f := range b.Fields {
		if rows.Cols[slot].Type.Kind != column.None {
			s.Fields = append(s.Fields, Value{f.Name, spell(&rows.Cols[slot], i)})
		}
	}
}

// apply runs rules. Those that do not apply to the row may still change its fields' types.
func (r *tracer) apply(ctx context.Context, rules []*plan.Rule, applies, alone bool) (err error) {
	for _, rule := range rules {
		if r.ended || err != nil {
			break
		}
		r.eval.Reset()
		holds := applies && (rule.When == nil || len(r.eval.Filter(rule.When, replay.Both(&r.batch), onlyRow)) > 0)
		step := Step{Rule: rule.Text, Place: fault.Place{File: rule.Place.File, Line: rule.Place.Line}}
		switch kind := rule.Kind; {
		case kind == plan.Gate:
			err = r.apply(ctx, rule.Then, holds, alone)
		case kind == plan.Set:
			r.set(rule, holds, &step)
		case kind == plan.Drop && holds, kind == plan.Keep && applies && !holds:
			step.Effect = Dropped
		case kind == plan.Optional && holds:
			step.Effect = MadeOptional
		case kind == plan.Sum && holds && slices.ContainsFunc(rule.Required, func(slot int) bool { return r.batch.Cols[slot].IsNull(0) }):
			r.ended = true // it has no amount, and is rejected
		case kind == plan.Sum && holds && !alone, kind == plan.Dedupe && holds && r.Outcome.Rule == rule.Text:
			err = r.merge(ctx, rule, &step)
		}
		if step.Effect != "" {
			r.Cleaning, r.ended = append(r.Cleaning, step), step.Effect == Dropped
		}
	}
	return err
}

func (r *tracer) set(rule *plan.Rule, holds bool, step *Step) {
	field, in := &r.batch.Cols[rule.Slot], replay.Both(&r.batch)
	before, kept := spell(field, 0), column.Value{Null: true}
	common, widens := expr.Common(field.Type, rule.Value.Type)
	if widens = widens && common == rule.Value.Type; widens && before != nil {
		kept = valueAt(r.eval.Eval(expr.Widen(expr.FieldRef("", "", r.side, rule.Slot, field.Type), common), in, onlyRow), 0)
	}
	value := kept
	if holds {
		value, step.Lookups = valueAt(r.eval.Eval(rule.Value, in, onlyRow), 0), r.eval.Cells(rule.Value, in)
	}
	field.Reset(rule.Value.Type, 1)
	if field.Set(0, value); value != kept || !widens && before != nil {
		step.Effect, step.Changes = Changed, []Change{{r.books.Fields[rule.Slot].Name, before, spell(field, 0)}}
	}
}

// merge finds the rows that a sum or a dedupe brought together with this one.
func (r *tracer) merge(ctx context.Context, rule *plan.Rule, step *Step) error {
	var key []column.Value
	for _, by := range rule.By {
		if key = append(key, valueAt(r.eval.Eval(by, replay.Both(&r.batch), onlyRow), 0)); key[len(key)-1].Null {
			return nil
		}
	}
	side, entering, err := r.readUpTo(ctx, rule)
	if err != nil {
		return err
	}
	peers := &unit{books: &books{Side: side}}
	sums := make([]column.Sum, len(rule.Summed))
	var rows []int32
	err = side.InOrder(func(w *replay.Worker, b *column.Batch) {
		defer r.eval.Reset()
		rows = column.AllRows(rows, b.Len)
		for _, slot := range append([]int{entering}, rule.Required...) {
			rows = slices.DeleteFunc(rows, func(i int32) bool { return b.Cols[slot].IsNull(int(i)) })
		}
		for k, by := range rule.By {
			v := r.eval.Eval(by, replay.Both(b), rows)
			rows = slices.DeleteFunc(rows, func(i int32) bool { return v.Value(int(i)) != key[k] })
		}
		for _, i := range rows {
			if peers.count == 0 || rule.Kind == plan.Sum {
				peers.name(w, b, int(i))
			}
			if peers.sample == nil {
				peers.sample = [][]column.Value{valuesAt(b, side.Program.Types, int(i))}
			}
			for k, slot := range rule.Summed {
				sums[k].Add(b.Cols[slot].Value(int(i)))
			}
		}
	}, nil)
	switch step.With = peers.lines(); {
	case err != nil || peers.count == 0:
	case rule.Kind == plan.Dedupe && peers.first != r.first:
		step.Effect = Dropped
	case rule.Kind == plan.Sum && peers.count > 1:
		for k, slot := range rule.Summed {
			peers.sample[0][slot], _ = sums[k].Value()
		}
		step.Effect, step.Changes, r.first = Merged, r.become(peers.sample[0]), peers.first
	}
	return err
}

func (r *tracer) become(values []column.Value) (changes []Change) {
	for slot, f := range r.books.Fields {
		if field := &r.batch.Cols[slot]; valueAt(field, 0) != values[slot] {
			before := spell(field, 0)
			field.Set(0, values[slot])
			changes = append(changes, Change{f.Name, before, spell(field, 0)})
		}
	}
	return changes
}

// readUpTo reads the side again, as it stands just before a rule. The column entering is null in rows that its gates keep out.
func (r *tracer) readUpTo(ctx context.Context, rule *plan.Rule) (_ *replay.Side, entering int, err error) {
	run, p, side := *r.run, *r.run.Plan, *r.books.Side.Side
	entering = len(side.Fields)
	mark := &plan.Rule{Kind: plan.Set, Slot: entering, Value: expr.Constant(column.Value{}, column.Type{Kind: column.Integer})}
	side.Fields = append(slices.Clip(side.Fields), plan.Field{Type: mark.Value.Type})
	side.Rules, side.Totals, side.Amount, side.Currency = endWith(side.Rules, rule, mark), nil, nil, nil
	run.Plan, p.Sides[r.side] = &p, &side
	read, err := run.ReadOwn(ctx, r.side)
	return read, entering, cmp.Or(err, ctx.Err())
}

// endWith returns the rules before one, with last in its place; or nil if it is not among them.
func endWith(rules []*plan.Rule, end, last *plan.Rule) []*plan.Rule {
	for i, rule := range rules {
		if rule == end {
			return append(rules[:i:i], last)
		}
		if inner := endWith(rule.Then, end, last); inner != nil {
			gate := *rule
			gate.Then = inner
			return append(rules[:i:i], &gate)
		}
	}
	return nil
}
