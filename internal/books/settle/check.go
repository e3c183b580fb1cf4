package settle

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/books/settle/pricing"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/fault"
)

// Checked describes sound terms.
type Checked struct {
	Name      string `json:"name"`
	Sources   int    `json:"sources"`
	Fees      int    `json:"fees"`
	Splits    int    `json:"splits"`
	Holdbacks int    `json:"holdbacks"`
	Parties   int    `json:"parties"`
	// Runs is how many runs' fields the expressions were checked against.
	Runs int `json:"runs"`
}

// Describe counts the parts of some terms.
func Describe(t *terms.Terms) *Checked {
	return &Checked{Name: t.Name, Sources: len(t.Sources), Fees: len(t.Fees), Splits: len(t.Splits), Holdbacks: len(t.Holdbacks), Parties: len(t.Parties)}
}

// Check checks every expression of the terms against the last run of each series that they cover.
func Check(ctx context.Context, s books.Session, t *terms.Terms) (*Checked, error) {
	checked := Describe(t)
	var faults fault.List
	err := s.Read(ctx, "settle.check", func(tx *books.Tx) error {
		for _, source := range t.Sources {
			all, err := seriesOf(tx, source)
			if err != nil {
				return err
			}
			for _, series := range all {
				shape, err := lastShape(tx, series, source)
				if err != nil {
					return err
				} else if shape == nil {
					continue
				}
				checked.Runs++
				for _, e := range pricing.Check(t, source, shape) {
					if !slices.ContainsFunc(faults, func(other *fault.Error) bool { return *other == *e }) {
						faults = append(faults, e)
					}
				}
			}
		}
		return faults.Err()
	})
	return checked, err
}

// lastShape returns nil if the source has no run whose files are kept.
func lastShape(tx *books.Tx, series *books.Series, source *terms.Source) (*kept.Shape, error) {
	runs, err := tx.Runs(series.ID, "pruned = 0")
	runs = slices.DeleteFunc(runs, func(r *books.Run) bool { return !source.Has(r.Date) })
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	run := runs[len(runs)-1]
	side := slices.Index(run.Sides[:], source.Side)
	if side < 0 {
		return nil, noSide(source, series.String(), run.Sides[:])
	}
	return matched.ReadShape(tx, run, side)
}
