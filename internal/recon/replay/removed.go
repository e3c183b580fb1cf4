package replay

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/wire"
)

// Removed is a row that a rule dropped, or that was rejected. An optional row is
// never one: it is dropped only after the passes.
type Removed struct {
	Order    int64
	Others   string // for Worker.Records
	Rejected bool

	// A dropped row has its rule, as an index of Program.Droppers, and its amount
	// and currency as they stood there. Unknown says that working them out failed.
	Dropper  int
	Amount   column.Value
	Currency string
	Unknown  bool

	// A rejected row has the cells of rejects-<side>.csv.
	Column, Value, Problem, Record string
}

func (w *Worker) remove(r *Removed) {
	b := wire.AppendBool(wire.AppendText(wire.AppendInt(w.record[:0], r.Order), r.Others), r.Rejected)
	if r.Rejected {
		b = wire.AppendText(wire.AppendText(wire.AppendText(wire.AppendText(b, r.Column), r.Value), r.Problem), r.Record)
	} else {
		b = wire.AppendNumber(wire.AppendBool(wire.AppendInt(b, r.Dropper), r.Amount.Null), r.Amount.Number)
		b = wire.AppendBool(wire.AppendText(b, r.Currency), r.Unknown)
	}
	w.record = b
	w.side.removed.Writer(w.ID).Add(w.side.Range(r.Order), column.String(b))
}

// Removed visits the removed rows of one range in file order, inside a task of Parallel. Each lasts until the next.
func (s *Side) Removed(w *Worker, p int, visit func(r *Removed)) {
	w.Sorter.Reset()
	w.Reader.Open(s.removed, p)
	for records := w.Reader.Next(); records != nil; records = w.Reader.Next() {
		for _, record := range records {
			in := wire.Reader(record)
			w.Sorter.Add(uint64(in.Int()), column.Int128{}, 0, "", string(in))
		}
	}
	var r Removed
	sorted := w.Sorter.Sort()
	for i := range sorted.Len() {
		order, in := int64(sorted.At(i).Hash), wire.Reader(sorted.Body(i))
		if r = (Removed{Order: order, Others: in.Text(), Rejected: in.Bool()}); r.Rejected {
			r.Column, r.Value, r.Problem, r.Record = in.Text(), in.Text(), in.Text(), in.Text()
		} else {
			r.Dropper, r.Amount = int(in.Int()), column.Value{Null: in.Bool(), Number: in.Number()}
			r.Currency, r.Unknown = in.Text(), in.Bool()
		}
		visit(&r)
	}
}

// DroppedAmount returns what the rows that a rule drops are counted in. The amount is nil if that is not known at the rule.
func (s *Side) DroppedAmount(dropper int) (amount, currency *expr.Expr) {
	rule := s.Program.Droppers[dropper]
	if amount, currency = rule.Amount, rule.Currency; rule.Kind == plan.Optional {
		amount, currency = s.Amount, s.Currency
	}
	if currency == nil && s.Currency != nil {
		amount = nil
	}
	return amount, currency
}

// sink hears from a worker's cleaner.
type sink struct{ *Worker }

func (w sink) Drop(p *clean.Program, dropper int, b *column.Batch, rows []int32) {
	defer w.eval.Reset()
	var values [2]*column.Vector
	amount, currency := w.side.DroppedAmount(dropper)
	for i, e := range [...]*expr.Expr{amount, currency} {
		if e != nil {
			values[i] = w.eval.Eval(e, Both(b), rows)
		}
	}
	for _, i := range rows {
		r := Removed{Order: b.Cols[p.Order].Ints[i], Others: b.Cols[p.Others].Texts[i], Dropper: dropper, Amount: column.Value{Null: true}}
		if amount != nil {
			r.Amount, r.Unknown = values[0].Value(int(i)), len(w.eval.Failures) > 0
		}
		if currency != nil {
			r.Currency = values[1].Value(int(i)).Text
		}
		w.remove(&r)
	}
}

func (w sink) Fail(_ int, order int64, rule plan.Origin, f expr.Failure) {
	w.side.failure.offer(order, &fault.Error{
		Place: w.side.Names.Place(order), Problem: fmt.Sprintf("%s, in `%s`, so no run of this plan on these inputs can have finished", f.Problem, rule.Text),
	})
}

// firstFailure keeps the earliest of the faults that would have stopped a run.
type firstFailure struct {
	mu    sync.Mutex
	order int64
	err   error
}

func (f *firstFailure) offer(order int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || order < f.order {
		f.order, f.err = order, err
	}
}

// rejectNulls rejects those of the rows whose value is null, and returns them.
func (w *Worker) rejectNulls(b *column.Batch, v *column.Vector, rows []int32) []int32 {
	s := w.side
	w.nulls = w.nulls[:0]
	for _, i := range rows {
		if !v.IsNull(int(i)) {
			continue
		}
		w.nulls = append(w.nulls, i)
		r := Removed{Order: b.Cols[s.Program.Order].Ints[i], Others: b.Cols[s.Program.Others].Texts[i], Rejected: true}
		r.Problem = fmt.Sprintf("the row has no amount (%s)", s.AmountAt.Text)
		fields := s.Source(r.Order).Fields
		cells := make([]string, len(fields))
		for at, f := range fields {
			cells[at] = string(b.Cols[f.Slot].Append(nil, int(i)))
		}
		r.Record = format.JoinCells(cells)
		for _, slot := range slices.Backward(s.Program.AmountInputs) {
			if at := slices.IndexFunc(fields, func(f format.Field) bool { return f.Slot == slot }); at >= 0 && b.Cols[slot].IsNull(int(i)) {
				r.Column = fields[at].Column
			}
		}
		w.remove(&r)
	}
	return w.nulls
}
