package bookkeeping

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/drill/trade"
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
)

// entry is a row, with what became of it.
type entry struct {
	day                                   trade.Day
	side, ref, merchant, currency, amount string
	fate                                  trade.Fate
}

var fateOf = map[books.State]trade.Fate{
	books.Opened: trade.Open, books.Cleared: trade.MatchedByRun, books.Matched: trade.MatchedByHand, books.WrittenOff: trade.WrittenOff,
}

// checkRows requires the books to hold each row of the final files once, with the fate that it was made for, and no other.
func (o *office) checkRows(ctx context.Context, decided trade.Decided) (rows int, err error) {
	missing := map[entry]int{}
	for day, final := range o.author.Final {
		for _, r := range final {
			missing[entry{day, r.Side, r.Ref, r.Merchant, r.Currency, r.Amount(), decided.Fate(r)}]++
		}
		rows += len(final)
	}
	err = o.read(ctx, func(tx *books.Tx) error {
		for day := range o.author.Final {
			if err := eachEntry(tx, day, func(e entry) { missing[e]-- }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	var wrong []string
	for e, n := range missing {
		if n != 0 {
			wrong = append(wrong, fmt.Sprintf("%v: %+d", e, -n))
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		return 0, fmt.Errorf("the books have %d rows too often (+) or too seldom (-), such as\n  %s", len(wrong), strings.Join(wrong[:min(len(wrong), 6)], "\n  "))
	}
	return rows, nil
}

func eachEntry(tx *books.Tx, day trade.Day, visit func(entry)) error {
	series, err := tx.Series(trade.PlanName, day.Partition)
	if err != nil {
		return err
	}
	for _, side := range []string{trade.Shop, trade.Bank} {
		err := matched.EachRow(tx, series.ID, trade.Date(day.Number), side, func(b *matched.Block) error {
			for _, i := range b.Live {
				field := func(name string) string { return string(b.Fields.Cols[b.Shape.Slot(name)].Append(nil, int(i))) }
				e := entry{day, side, field("ref"), field("merchant"), field("ccy"), field("total"), trade.MatchedByRun}
				if b.Breaks != nil {
					if b.Breaks[i].State == books.Withdrawn {
						continue
					}
					e.fate = fateOf[b.Breaks[i].State]
				}
				visit(e)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// learnBreaks finds the IDs of the breaks that a step is about. They are the same in all books.
func (o *office) learnBreaks(ctx context.Context, s step) error {
	if len(s.refs) == 0 {
		return nil
	}
	err := o.read(ctx, func(tx *books.Tx) error {
		return tx.Each(`SELECT id, cells FROM breaks WHERE state = 'open'`, nil, func(scan books.Scan) error {
			var id, text string
			if err := scan(&id, &text); err != nil {
				return err
			}
			cells, err := kept.ParseCells(text, nil)
			if err == nil {
				o.breakOf[strings.Clone(cells[0])] = id
			}
			return err
		})
	})
	for _, ref := range s.refs {
		if err == nil && o.breakOf[ref] == "" {
			err = fmt.Errorf("the row %s has no open break", ref)
		}
	}
	return err
}
