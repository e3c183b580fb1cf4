package access

import "github.com/tieout/tieout/internal/books/figures"

// HidesAmounts reports whether the amounts of some series of a plan are masked for the actor.
func (vs *Veils) HidesAmounts(plan string) (bool, error) {
	if hidden, err := vs.Hidden(plan); hidden == nil || err != nil {
		return err != nil, err
	}
	all, err := vs.tx.AllSeries(plan, "")
	if err != nil {
		return true, err
	}
	for _, series := range all {
		if veil, err := vs.Of(series); err != nil || veil != nil && veil.HidesAmount {
			return true, err
		}
	}
	return false, nil
}

// HidesNothing reports whether the actor may see every marked column, and so every field of every plan.
func (vs *Veils) HidesNothing() (bool, error) {
	if _, err := vs.Hidden(""); err != nil {
		return false, err
	}
	for _, columns := range vs.spread.Reached {
		for _, marks := range columns {
			if !vs.rights.Sees(marks) {
				return false, nil
			}
		}
	}
	return true, nil
}

// CoverTotals returns a copy with the amounts masked, since the total of one break is its amount.
func CoverTotals(totals []figures.Total) []figures.Total {
	covered := make([]figures.Total, len(totals))
	for i, total := range totals {
		if covered[i] = total; total.Amount != nil {
			covered[i].Amount = new(Mask)
		}
	}
	return covered
}
