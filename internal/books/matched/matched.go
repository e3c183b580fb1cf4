// Package matched says what has become of the rows of a business date, by laying
// the books' breaks over the files that its runs keep.
package matched

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
)

// ErrPruned is among the causes of an error that comes of retention having removed a date's files.
var ErrPruned = errors.New("the date's files are past retention")

// Block is some rows of one shape. It lasts until the next.
type Block struct {
	*kept.Rows
	// Live are the rows that count, ascending.
	Live []int32
	// On is, by row, the business date on which it was matched; "" if it is not matched.
	On []string
	// Breaks is, by row, its break. It is nil if the rows never were breaks.
	Breaks []*books.Break

	namer *kept.Namer
}

// ID returns the identity of row i.
func (b *Block) ID(i int) string {
	if b.Breaks != nil {
		return b.Breaks[i].ID
	}
	return b.namer.ID(b.Rows, i)
}

func isMatched(b *books.Break) bool { return b.State == books.Cleared || b.State == books.Matched }

// EachRow visits the rows of a side and a date that are matched or have been breaks, withdrawn ones too, each once
// and in no fixed order. A visit may use the transaction. If the date's files are pruned, it visits the rows that have
// been breaks, and then returns ErrPruned.
func EachRow(tx *books.Tx, series int64, date, side string, visit func(*Block) error) error {
	overlaid := map[books.Place]*Orders{}
	err := tx.EachPageOn(series, date, func(page []*books.Break) error {
		page = slices.DeleteFunc(page, func(b *books.Break) bool { return b.Side != side || b.Place == books.Never })
		for _, b := range page {
			overlaid[b.Place] = cmp.Or(overlaid[b.Place], new(Orders))
			overlaid[b.Place].Add(b.Order)
		}
		return visitBreaks(tx, page, visit)
	})
	if err != nil {
		return err
	}
	runs, err := tx.Runs(series, "date = $2", date)
	for _, r := range runs {
		if index := slices.Index(r.Sides[:], side); index >= 0 && err == nil {
			err = visitRun(tx, r, index, cmp.Or(overlaid[r.Place], new(Orders)), visit)
		}
	}
	return err
}

// visitRun visits the rows that a run matched at once, less those that have become breaks since.
func visitRun(tx *books.Tx, r *books.Run, side int, overlaid *Orders, visit func(*Block) error) error {
	used, err := Used(tx, r)
	if err != nil {
		return err
	}
	var block Block
	on := r.Place.Date()
	return ReadRows(tx, r, side, func(rows *kept.Rows, all []int32, namer *kept.Namer) error {
		block.Rows, block.Live, block.namer = rows, block.Live[:0], namer
		for len(block.On) < len(all) {
			block.On = append(block.On, on)
		}
		for i, order := range rows.Order.Ints {
			if used[side].Has(order) && !overlaid.Has(order) {
				block.Live = append(block.Live, int32(i))
			}
		}
		if len(block.Live) == 0 {
			return nil
		}
		return visit(&block)
	})
}

func visitBreaks(tx *books.Tx, breaks []*books.Break, visit func(*Block) error) error {
	shapes, err := tx.Shapes()
	if err != nil {
		return err
	}
	slices.SortStableFunc(breaks, func(a, b *books.Break) int { return cmp.Compare(a.Shape, b.Shape) })
	for len(breaks) > 0 {
		n := 1
		for n < len(breaks) && breaks[n].Shape == breaks[0].Shape {
			n++
		}
		block := Block{Rows: new(kept.Rows), Live: column.AllRows(nil, n), On: make([]string, n), Breaks: breaks[:n]}
		block.Reset(shapes[breaks[0].Shape], n)
		for i, b := range block.Breaks {
			amount, err := kept.ParseCell(b.Amount, block.Shape.Amount)
			if err = cmp.Or(err, block.SetCells(i, b.Cells)); err != nil {
				return fmt.Errorf("break %s: %w", b.ID, err)
			}
			block.Amount.Set(i, amount)
			block.Currency.Set(i, column.Value{Text: b.Currency, Null: b.Currency == ""})
			block.Lines.Set(i, column.Value{Text: b.Lines})
			if block.Order.Set(i, column.Value{Number: column.Int(b.Order)}); isMatched(b) {
				block.On[i] = b.EndedOn
			}
		}
		if err := visit(&block); err != nil {
			return err
		}
		breaks = breaks[n:]
	}
	return nil
}

// Fingerprint changes whenever the matched rows of a date may have. It reads no file.
func Fingerprint(tx *books.Tx, series int64, date string) (string, error) {
	runs, err := tx.Runs(series, "date = $2", date)
	if err != nil {
		return "", err
	}
	var sum digest.Digest
	for _, r := range runs {
		fmt.Fprintln(&sum, r.Place, r.Version, r.Inputs, r.Figures.Checksum)
	}
	first, last := kept.IDRange(series, date)
	// Breaks that are not matched count too, since one may stand over a row that its run did match.
	err = tx.Each(`SELECT id, CASE WHEN state IN ('cleared', 'matched') THEN ended_on ELSE '' END FROM breaks
		WHERE id BETWEEN $1 AND $2 AND series + 0 = $3 AND place > 0 ORDER BY id`, []any{first, last, series}, func(scan books.Scan) error {
		var id, on string
		err := scan(&id, &on)
		fmt.Fprintln(&sum, id, on)
		return err
	})
	return sum.Hex(), err
}
