package settle

import (
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/terms"
)

// FirstUnsettled returns the index of the first of a series' dates whose files a settlement still needs, or
// len(dates). The books know terms by their last approved settlement, and by their draft.
func FirstUnsettled(tx *books.Tx, series *books.Series, dates []string) (int, error) {
	current, err := records(tx, `state = 'draft' OR id IN (SELECT MAX(id) FROM settlements WHERE workspace = $1 AND state = 'approved' GROUP BY name)`)
	if err != nil {
		return 0, err
	}
	for _, r := range current {
		c, err := ledger.Get(tx.Ctx, tx.Files(), r.Digest)
		if err != nil {
			return 0, err
		}
		for i, date := range dates {
			if !slices.ContainsFunc(c.Scopes, func(s terms.Scope) bool { return s.Covers(series.Plan, series.Partition, date) }) {
				continue
			}
			if done, err := isSettled(tx, r.Name, series.ID, date); err != nil {
				return 0, err
			} else if !done {
				dates = dates[:i]
				break
			}
		}
	}
	return len(dates), nil
}

// isSettled reports whether some terms have settled a date as it now stands. A portion has no inputs while it awaits a correction's rows.
func isSettled(tx *books.Tx, name string, series int64, date string) (bool, error) {
	var then string
	found, err := tx.Get(`SELECT fingerprint FROM settled WHERE workspace = $1 AND series = $2 AND date = $3 AND name = $4 AND inputs <> ''`,
		[]any{tx.Workspace, series, date, name}, &then)
	if err != nil || !found {
		return false, err
	}
	now, err := matched.Fingerprint(tx, series, date)
	return now == then, err
}
