package daily

import (
	"fmt"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// replayLater matches a later date again, by its own plan.
func (r *recording) replayLater(run *books.Run, isLast bool) error {
	before := run.Figures
	err := r.logged("replay", run, nil, func() error {
		if err := matched.CheckKept(run); err != nil {
			return err
		}
		p, err := matched.ReadPlan(r.tx, run)
		if err != nil {
			return err
		}
		if p.WroteTo != "" && !run.Place.IsAdjustment() { // a table has a closed date as it would have matched then
			r.outdated[p.WroteTo] = append(r.outdated[p.WroteTo], run.Date)
		}
		return r.replay(p, run, nil, isLast)
	})
	if err != nil {
		return fmt.Errorf("replaying %s by its own plan: %w", run.Date, err)
	}
	r.report.Replayed = append(r.report.Replayed, Replay{run.Date, before, run.Figures})
	return nil
}

// replay matches the rows that the books keep for a run, or only some of them, and applies the outcome.
func (r *recording) replay(p *plan.Plan, run *books.Run, only *[2]matched.Orders, isLast bool) error {
	m, was := r.newMatching(p, run), run.Figures
	defer m.discard()
	if err := m.load(r.tx); err != nil {
		return err
	}
	carry, err := m.carry()
	if err != nil {
		return err
	}
	for side := range carry.Sides {
		file, err := r.tx.Files().Open(r.ctx, run.RowFiles[side])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		rows, err := kept.ReadRows(file)
		if err != nil {
			return err
		}
		// Identities must rest on what they did when the rows were kept.
		m.shapes[side] = rows.Shape
		carry.Sides[side].Places, carry.Sides[side].Own = was.Places[side], ownRows(rows, only, side)
	}
	o := m.options(carry)
	if _, err := engine.Run(r.ctx, p, engine.Options{Workers: o.Workers, Memory: o.Memory, Scratch: r.scratch(), Tuning: o.Tuning, Carry: carry}); err != nil {
		return err
	}
	if err := m.count(); err != nil {
		return err
	}
	if run.Figures.Checksum != was.Checksum {
		file, err := m.matchFile.Commit(r.ctx)
		if err != nil {
			return err
		}
		if err := r.tx.Keep(run.Series, run.Date, file); err != nil {
			return err
		}
		run.MatchFile = file.Digest
	}
	return r.apply(m, isLast)
}

func ownRows(from *kept.RowsReader, only *[2]matched.Orders, side int) func() (*row.Cleaned, []int32, error) {
	var live []int32
	return func() (*row.Cleaned, []int32, error) {
		for {
			rows, all, err := from.Next()
			if rows == nil || err != nil {
				return nil, nil, err
			}
			live = live[:0]
			for _, i := range all {
				if only == nil || only[side].Has(rows.Order.Ints[i]) {
					live = append(live, i)
				}
			}
			if len(live) > 0 {
				return &rows.Cleaned, live, nil
			}
		}
	}
}
