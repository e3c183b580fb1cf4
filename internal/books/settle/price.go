package settle

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/pricing"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/wire"
)

// price stores what the rows of a date are now owed, and makes that the step's portion.
func (w *work) price(d *runDate, step *ledger.Step) error {
	sources, sides := map[string][]*terms.Source{}, []string(nil)
	for _, s := range w.terms.Sources {
		if !s.Covers(d.series.Plan, d.series.Partition, d.date) {
			continue
		}
		if !slices.Contains(d.sides, s.Side) {
			return noSide(s, fmt.Sprintf("%s on %s", d.series, d.date), d.sides)
		}
		if sources[s.Side] = append(sources[s.Side], s); len(sources[s.Side]) == 1 {
			sides = append(sides, s.Side)
		}
	}
	old := step.Portion
	step.Portion = ledger.Portion{Series: d.series.ID, Date: d.date, Sides: strings.Join(sides, "\n"), Fingerprint: d.fingerprint, Inputs: d.inputs, Pricing: w.terms.Pricing}
	w.sorter.Reset()
	var pruned, owed bool
	for _, side := range sides {
		err := matched.EachRow(w.tx, d.series.ID, d.date, side, func(b *matched.Block) error {
			some, err := w.priceBlock(d, b, sources[side], step)
			owed = owed || some
			return err
		})
		switch gone := errors.Is(err, matched.ErrPruned); {
		case gone && !slices.Contains(strings.Split(old.Sides, "\n"), side):
			return &fault.Error{
				Place: sources[side][0].Place, Cause: err,
				Problem: fmt.Sprintf("%s on %s was never settled, and its files are past retention", d.series, d.date),
				Mend:    "start this source after such dates, with from, or settle from a backup that has them",
			}
		case gone:
			pruned = true
		case err != nil:
			return err
		}
	}
	keep := ""
	if pruned {
		keep = old.File
		if name := fmt.Sprintf("%s on %s", d.series, d.date); old.Inputs != d.inputs {
			w.stale = append(w.stale, name)
		} else if old.Pricing != step.Pricing && keep != "" {
			w.frozen = append(w.frozen, name)
		}
	}
	if !owed && keep == "" {
		return nil
	}
	return w.write(step, keep, sides)
}

func noSide(s *terms.Source, of string, sides []string) *fault.Error {
	return &fault.Error{Place: s.Place, Problem: fmt.Sprintf("%s has no side %s", of, fault.Quote(s.Side)), Mend: fmt.Sprintf("write %s or %s", sides[0], sides[1])}
}

// priceBlock gives the sorter each row that is owed something. A break that is owed nothing
// goes too, with no legs, since it overrules what was settled for a date whose files are gone.
func (w *work) priceBlock(d *runDate, b *matched.Block, sources []*terms.Source, step *ledger.Step) (owed bool, err error) {
	var selected []int32
	for _, i := range b.Live {
		switch on := b.On[i]; {
		case on == "":
		case on <= w.content.Through:
			selected = append(selected, i)
		default:
			if step.Waiting = min(on, cmp.Or(step.Waiting, on)); b.Breaks == nil {
				step.Inputs = "" // a correction's rows are yet to come, and retention could take them first
			}
		}
	}
	priced, err := w.pricer.Price(pricing.Block{Rows: b.Rows, Series: d.series, Date: d.date, MatchedOn: b.On, Selected: selected}, sources)
	if err != nil {
		return false, err
	}
	var record []byte
	for _, i := range b.Live {
		p := &priced[i]
		if owed = owed || len(p.Legs) > 0; len(p.Legs) == 0 && b.Breaks == nil {
			continue
		}
		row := ledger.Row{ID: b.ID(int(i)), Side: b.Shape.Side, Order: b.Order.Ints[i], Reference: p.Reference, MatchedOn: b.On[i], Legs: p.Legs}
		if lines := b.Lines.Value(int(i)); !lines.Null {
			const longest = 200
			row.Lines = fault.Shorten(lines.Text, longest)
		}
		if b.Breaks != nil {
			was := b.Breaks[i]
			row.Late = !was.Place.IsAdjustment() && (was.State != books.Cleared || !was.Until.IsAdjustment())
			if was.State == books.Matched && len(p.Legs) > 0 && was.EndedOn >= w.content.After {
				w.byHand[was.Decision] = true
			}
		}
		record = row.Append(record[:0])
		high, low := rankOf(row.ID)
		w.sorter.Add(high, column.Int128{Lo: low}, 0, "", column.String(record))
	}
	return owed, nil
}

// rankOf returns numbers that sort as the IDs of one series and date do: by their last 16 characters.
func rankOf(id string) (high, low uint64) {
	tail := wire.Bytes(id[len(id)-16:])
	return binary.BigEndian.Uint64(tail), binary.BigEndian.Uint64(tail[8:])
}

// write stores the sorter's rows, laid over those of some sides in an older file.
func (w *work) write(step *ledger.Step, older string, sides []string) error {
	sorted, rows := w.sorter.Sort(), 0
	file, err := w.tx.Files().Put(w.tx.Ctx, func(out io.Writer) error {
		writer := ledger.NewWriter(out, &w.routes)
		err := ledger.Read(w.tx.Ctx, w.tx.Files(), older, &w.routes, func(old *ledger.Reader) error {
			return overlay(sorted, old, func(r *ledger.Row) error {
				if len(r.Legs) == 0 || !slices.Contains(sides, r.Side) {
					return nil
				}
				rows++
				return writer.Add(r)
			})
		})
		return errors.Join(err, writer.Flush())
	})
	if rows > 0 {
		step.File, w.files = file.Digest, append(w.files, file)
	}
	return err
}

// overlay visits the sorted rows, and the old ones that have other IDs, in order.
func overlay(sorted *exchange.Sorted, old *ledger.Reader, visit func(*ledger.Row) error) (err error) {
	var row ledger.Row
	for i := 0; i < sorted.Len() && err == nil; i++ {
		row.Decode(sorted.Body(i))
		for err == nil && old.Row != nil && old.Row.ID <= row.ID {
			if old.Row.ID != row.ID {
				err = visit(old.Row)
			}
			err = cmp.Or(err, old.Next())
		}
		err = cmp.Or(err, visit(&row))
	}
	for err == nil && old.Row != nil {
		err = cmp.Or(visit(old.Row), old.Next())
	}
	return err
}
