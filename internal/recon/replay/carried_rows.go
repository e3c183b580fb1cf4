package replay

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// shelveCarried puts the carried rows ahead of the side's own, which have been cleaned.
func (s *Side) shelveCarried(ctx context.Context) (err error) {
	const mostText = 1 << 20 // in a batch
	var fields []string
	for _, f := range s.Fields {
		fields = append(fields, f.Name)
	}
	stopped := s.result.Parallel(1, func(w *Worker, _ int) {
		var waiting []Carried
		var b column.Batch
		bytes := 0
		flush := func() error {
			rows := waiting
			waiting, bytes = waiting[:0], 0
			return s.putCarried(w, &b, rows)
		}
		err = eachCarried(ctx, s.result.Dir, s.result.Summary, s.Name, fields, func(row *Carried) error {
			row.cells = slices.Clone(row.cells)
			for _, cell := range row.cells {
				bytes += len(cell)
			}
			if waiting = append(waiting, *row); len(waiting) < s.Program.MostRows() && bytes < mostText {
				return nil
			}
			return flush()
		})
		if err == nil && len(waiting) > 0 {
			err = flush()
		}
	})
	return cmp.Or(stopped, err)
}

func (s *Side) putCarried(w *Worker, b *column.Batch, rows []Carried) error {
	b.Shape(len(rows), len(s.Program.Types))
	for _, slot := range s.slots {
		b.Cols[slot].ResetNull(s.Program.Types[slot], len(rows))
	}
	b.Cols[s.Program.Order].Reset(s.Program.Types[s.Program.Order], len(rows))
	for i, row := range rows {
		b.Cols[s.Program.Order].Ints[i] = row.Order
		for slot, cell := range row.cells {
			t := s.Program.Types[slot]
			if v, ok := parseExact(cell, t); !ok {
				return editedAt(row.Place, "%s is %s, which is not a %s as a run writes it", s.Fields[slot].Name, fault.Quote(cell), t)
			} else if !v.Null {
				b.Cols[slot].Set(i, v)
			}
		}
	}
	w.rows = column.AllRows(w.rows, len(rows))
	if s.Amount != nil {
		defer w.eval.Reset()
		amounts := w.eval.Eval(s.Amount, Both(b), w.rows)
		for i, row := range rows {
			if amounts.IsNull(i) {
				return editedAt(row.Place, "this row has no amount (%s), so no run can have carried it", s.AmountAt.Text)
			}
		}
	}
	w.hand.Put(s.shelf, b, w.rows, s.slots)
	return nil
}

// parseExact reads a cell of result.AppendExactFields, and accepts no other spelling of a number or a time.
func parseExact(cell string, t column.Type) (v column.Value, ok bool) {
	var n int64
	var err error
	switch {
	case cell == "":
		return column.Value{Null: true}, true
	case t.Kind == column.Text:
		return column.Value{Text: strings.TrimPrefix(cell, "'")}, cell != "'"
	case t.IsNumber():
		v.Number, err = column.ParseNumber(cell, int(t.Scale))
		return v, err == nil && string(v.Append(nil, t)) == cell
	case t.Kind == column.Interval:
		n, err = strconv.ParseInt(cell, 10, 64)
		return column.Value{Number: column.Int(n)}, err == nil
	case t.Kind == column.Date || t.Kind == column.Timestamp:
		n, err = column.ParseInAnyYear(cell, t.Kind)
	case t.Kind == column.None:
		return v, false
	case cell == "true":
		n = 1
	}
	v.Number = column.Int(n)
	return v, err == nil && string(v.Append(nil, t)) == cell
}
