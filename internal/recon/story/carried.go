package story

import (
	"context"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/report"
)

// carriedFile stands among a side's inputs for the rows that came from the books.
const carriedFile = -1

func (t *teller) carried(side int) int64 { return t.summary.Sides[t.sideName(side)].Carried }

func (o *Outcome) isHeld() bool { return o.State == unmatched && replay.IsHeld(o.Reason, o.Detail) }

// tellCarried gives a subject its break and its date, and its fields if the side could be read.
func (t *teller) tellCarried(ctx context.Context, s *subject, b *books) error {
	if n := t.carried(s.side); s.line > n || s.nth > 1 {
		return &fault.Error{
			Problem: fmt.Sprintf("there is no %s, since the run carried %s of %s", s.label(), report.Counted(n, "row", "rows"), s.Side),
			Mend:    "see " + s.File,
		}
	} else if s.Outcome.State == "" {
		return append(t.story.Changed, errMismatch).Err()
	}
	var found replay.Carried
	err := replay.EachCarried(ctx, t.dir, t.summary, s.Side, func(row *replay.Carried) error {
		if row.Order == s.line {
			found = *row
		}
		return nil
	})
	if err != nil {
		return t.tolerate(err)
	}
	if s.Carried, s.Place, s.order = &found, found.Place, found.Order; b == nil {
		return nil
	}
	return t.run.Parallel(1, func(w *replay.Worker, _ int) {
		b.Rows(w, b.Range(s.order), func(rows *column.Batch) {
			for i, order := range b.orders(rows) {
				if order == s.order {
					s.takeFields(b, rows, i)
				}
			}
		})
	})
}
