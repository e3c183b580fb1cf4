package upkeep

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle"
)

const pruning = "books.prune"

// Pruning is the detail of the log's entry "prune".
type Pruning struct {
	Series int64    `json:"series"`
	Dates  []string `json:"dates"`
}

// Pruned says what a prune did.
type Pruned struct {
	Retention Retention `json:"retention"`
	Dates     int64     `json:"dates_pruned"` // summed over the series
	// Waiting are the dates past retention that are kept until a settlement is approved.
	Waiting int64 `json:"dates_waiting"`
	books.Swept
}

// PruneSeries lets go of the files of a series' dates that are past retention, and removes those
// that nothing else needs. With nothing to do, it looks up a few rows and takes no lock.
func PruneSeries(ctx context.Context, s books.Session, series int64) error {
	if _, _, err := forget(ctx, s, series); err != nil {
		return err
	}
	_, err := s.RemoveForgotten(ctx, pruning)
	return err
}

// Prune is PruneSeries for the whole workspace. It also removes what killed and failed runs have left.
func Prune(ctx context.Context, s books.Session) (*Pruned, error) {
	var all []*books.Series
	p := new(Pruned)
	err := s.Read(ctx, pruning, func(tx *books.Tx) (err error) {
		if p.Retention, err = retentionOf(tx); err == nil {
			all, err = tx.FindSeries("", "")
		}
		return err
	})
	if err == nil {
		err = s.Files.Reach(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, series := range all {
		dates, waiting, err := forget(ctx, s, series.ID)
		if err != nil {
			return nil, err
		}
		p.Dates += int64(len(dates))
		p.Waiting += int64(waiting)
	}
	forgotten, err := s.RemoveForgotten(ctx, pruning)
	if err != nil {
		return nil, err
	}
	p.Swept, err = s.RemoveLitter(ctx, pruning) // it meets again whatever was in use
	p.Files, p.Bytes = p.Files+forgotten.Files, p.Bytes+forgotten.Bytes
	return p, err
}

// forget stops at the first date that is yet to be settled, since its rows would never be paid.
func forget(ctx context.Context, s books.Session, series int64) (dates []string, waiting int, err error) {
	var pruned *books.Series
	look := func(tx *books.Tx) (err error) {
		if dates, err = pastRetention(tx, series); err != nil || len(dates) == 0 {
			return err
		}
		if pruned, err = tx.SeriesByID(series); err != nil {
			return err
		}
		free, err := settle.FirstUnsettled(tx, pruned, dates)
		dates, waiting = dates[:free], len(dates)-free
		return err
	}
	if err := s.Read(ctx, pruning, look); err != nil || len(dates) == 0 {
		return nil, waiting, err
	}
	err = s.Write(ctx, pruning, func(tx *books.Tx) error {
		if err := look(tx); err != nil || len(dates) == 0 {
			return err
		}
		for _, date := range dates {
			if _, err := tx.Exec(`UPDATE runs SET pruned = 1 WHERE series = $1 AND date = $2`, series, date); err != nil {
				return err
			}
			if err := tx.Forget(series, date); err != nil {
				return err
			}
		}
		err := tx.Revise(pruned) // a restatement under way may rest on these dates
		if err == nil {
			_, err = tx.Log("prune", pruned.String(), Pruning{series, dates})
		}
		return err
	})
	return dates, waiting, err
}

// pastRetention returns the dates that have files and should not. Pruned dates have no rows there to pass over.
func pastRetention(tx *books.Tx, series int64) (dates []string, err error) {
	days, err := tx.Retention()
	if err != nil || days == 0 {
		return nil, err
	}
	last, err := tx.LastDate(&books.Series{ID: series})
	if last == "" {
		return nil, err
	}
	firstKept := books.AddDays(last, -days)
	// The correction of a closed date is replayed with the date on which it is booked, and lasts as long.
	const query = `SELECT DISTINCT date FROM files WHERE workspace = $1 AND series = $2 AND date < $3 AND date <> ''
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.series = files.series AND runs.date = files.date AND place > $4)`
	err = tx.Each(query, []any{tx.Workspace, series, firstKept, books.PlaceOf(books.AddDays(firstKept, -1))}, func(scan books.Scan) error {
		dates = append(dates, "")
		return scan(&dates[len(dates)-1])
	})
	slices.Sort(dates)
	return dates, err
}
