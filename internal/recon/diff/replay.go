package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/replay"
)

// replay offers the rows of the sides that can be read again just as a result's run read them, and returns which those were.
func (v *valuation) replay(ctx context.Context, version *version, f *facts) (done [2]bool) {
	for side := range done {
		if !version.hasAmounts(side) {
			continue
		}
		r, err := replay.Open(version.dir, replay.Options{Connections: v.options.Connections, Resolver: v.options.Resolver, Memory: v.options.Memory / 3, Scratch: v.options.Scratch})
		if err != nil {
			v.note(version, err)
			break
		}
		if rows, err := r.Read(ctx, side); err != nil {
			v.note(version, err)
		} else {
			done[side] = true
			v.fail(f.addSide(version, rows))
		}
		r.Close()
	}
	return done
}

func (v *valuation) note(version *version, err error) {
	why := err.Error()
	if e, ok := errors.AsType[*fault.Error](err); ok {
		why = (&fault.Error{Place: e.Place, Problem: e.Problem}).Error()
	}
	v.obstacles = append(v.obstacles, fmt.Sprintf("for %s, %s", version.dir, why))
}

func (f *facts) addSide(v *version, s *replay.Side) error {
	at := func(order int64) record {
		r, _ := v.parse(s.Index, s.Names.Name(order))
		return r
	}
	add := func(w *replay.Worker, order int64, others string, value column.Value, t column.Type, currency string) {
		if first := at(order); f.wants(first) && !value.Null {
			var prints uint64
			w.Records(order, others, func(order int64) { prints += at(order).print() })
			f.add(v, first, prints, worth{&amount{*value.Number.Big(), int(t.Scale)}, currency})
		}
	}
	var eval expr.Evaluator
	var rows []int32
	none := expr.Constant(column.Value{}, column.Type{Kind: column.Text})
	return s.InOrder(func(w *replay.Worker, b *column.Batch) {
		defer eval.Reset()
		rows = column.AllRows(rows, b.Len)
		amounts, currencies := eval.Eval(s.Amount, replay.Both(b), rows), eval.Eval(cmp.Or(s.Currency, none), replay.Both(b), rows)
		for i, order := range b.Cols[s.Program.Order].Ints[:b.Len] {
			add(w, order, b.Cols[s.Program.Others].Texts[i], amounts.Value(i), amounts.Type, currencies.Value(i).Text)
		}
	}, func(w *replay.Worker, r *replay.Removed) {
		if r.Rejected {
			return
		}
		if amount, _ := s.DroppedAmount(r.Dropper); amount != nil {
			add(w, r.Order, r.Others, r.Amount, amount.Type, r.Currency)
		}
	})
}
