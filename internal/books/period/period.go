// Package period closes the books through a date.
//
// A close never moves back. It locks what was matched and reported, and not the
// open breaks, which carry on into the open period.
package period

import "github.com/tieout/tieout/internal/books"

// ClosedThrough returns the last closed date of a series, or "". The close of a whole
// plan also binds a partition that first appears after it, and a live series is closed with its runs.
func ClosedThrough(tx *books.Tx, s *books.Series) (_ string, err error) {
	if s.Live {
		if s, err = tx.Series(s.Plan, s.Partition); err != nil {
			return "", err
		}
	}
	date, err := planClosedThrough(tx, s.Plan)
	return max(date, s.ClosedThrough), err
}

func planClosedThrough(tx *books.Tx, plan string) (date string, err error) {
	_, err = tx.Get(`SELECT through FROM closed_plans WHERE workspace = $1 AND plan = $2`, []any{tx.Workspace, plan}, &date)
	return date, err
}
