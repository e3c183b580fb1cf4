package trace

import (
	"errors"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// row is a row that is being followed.
type row struct {
	matched.Row
	series *books.Series
}

// scan visits the blocks of a day's side, and reports whether retention has taken some.
func (t *tracer) scan(d day, side string, visit func(*matched.Block) error) (pruned bool, err error) {
	err = matched.EachRow(t.tx, d.series.ID, d.date, side, func(b *matched.Block) error {
		return errors.Join(t.tx.Ctx.Err(), visit(b))
	})
	if errors.Is(err, matched.ErrPruned) {
		return true, nil
	}
	return false, err
}

// take copies a row out of its block.
func take(d day, b *matched.Block, i int) *row {
	r := &row{series: d.series, Row: matched.Row{Fields: b.Shape}}
	if b.Breaks != nil {
		r.Break = *b.Breaks[i]
		return r
	}
	r.ID, r.Date = b.ID(i), d.date
	r.Describe(b.Rows, i)
	return r
}

// appendKeyPart spells a value so that it is equal at any scale, and to its own spelling as text.
func appendKeyPart(key, value []byte, t column.Type) []byte {
	text := column.String(value)
	if t.IsNumber() && t.Scale > 0 {
		text = column.TrimFraction(text)
	}
	return wire.AppendText(key, text)
}

// key returns the values of some fields. It is not ok if one is absent, or if they identify nothing.
func (r *row) key(fields []string, allowNulls bool) (key string, ok bool, err error) {
	cells, err := kept.ParseCells(r.Cells, nil)
	var text []byte
	for _, name := range fields {
		slot := r.Fields.Slot(name)
		if slot < 0 || slot >= len(cells) || cells[slot] == "" && !allowNulls {
			return "", false, err
		}
		t := r.Fields.Fields[slot].Type
		ok = ok || cells[slot] != "" && (!allowNulls || t.Kind == column.Text || t.Kind == column.Integer)
		text = appendKeyPart(text, []byte(cells[slot]), t)
	}
	return string(text), ok, err
}

func describe(whole *matched.Row, veil *access.Veil) (Row, error) {
	const mostTexts = 2
	r := matched.Row{Break: *veil.Cover(&whole.Break, whole.Fields), Fields: whole.Fields}
	shown := Row{ID: r.ID, Date: r.Date, Lines: r.Lines, Amount: r.Amount, Currency: r.Currency, Fields: map[string]string{}}
	cells, err := kept.ParseCells(r.Cells, nil)
	for slot, f := range r.Fields.Fields[:min(len(cells), len(r.Fields.Fields))] {
		if cells[slot] == "" {
			continue
		}
		shown.Fields[f.Name] = cells[slot]
		if f.Type.Kind == column.Text && f.Identifies && cells[slot] != r.Currency && !veil.Hides(f) && len(shown.texts) < mostTexts {
			shown.texts = append(shown.texts, cells[slot])
		}
	}
	return shown, err
}

// groupOf counts some rows of one side, and adds up each currency apart.
func groupOf(rows []*matched.Row, veil *access.Veil) (*Group, error) {
	sums, g := figures.Totals{}, &Group{Side: rows[0].Side, Count: len(rows), Totals: map[string]string{}}
	for _, r := range rows {
		if err := sums.Add(r.Side, r.Currency, r.Amount); err != nil {
			return nil, err
		}
	}
	for _, total := range sums.List() {
		if total.Amount != nil && (veil == nil || !veil.HidesAmount) {
			g.Totals[total.Currency] = *total.Amount
		}
	}
	return g, nil
}
