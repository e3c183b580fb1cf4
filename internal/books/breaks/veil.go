package breaks

import (
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/fault"
)

const askForGrant = "leave it out, name another plan, or ask an administrator for the grant sensitive"

func (v *viewer) veil(series int64) (*access.Veil, error) {
	if err := v.meet(series); err != nil {
		return nil, err
	}
	return v.veils.Of(v.series[series])
}

// cover returns a break as the actor may see it.
func (v *viewer) cover(b *books.Break) (*books.Break, error) {
	veil, err := v.veil(b.Series)
	return veil.Cover(b, v.shapes[b.Shape]), err
}

func (v *viewer) coverFound(b *books.Break, f *Found) error {
	veil, err := v.veil(b.Series)
	if f != nil && veil != nil {
		if f.Evidence = nil; f.Ending != "" {
			f.Ending = access.Mask
		}
	}
	return err
}

func (v *viewer) hidesAmounts(plans []string) (bool, error) {
	for _, name := range plans {
		if hidden, err := v.veils.Hidden(name); err != nil {
			return true, err
		} else if hidden == nil {
			continue
		}
		all, err := v.tx.AllSeries(name, "")
		for i := 0; err == nil && i < len(all); i++ {
			var veil *access.Veil
			if veil, err = v.veils.Of(all[i]); veil != nil && veil.HidesAmount {
				return true, err
			}
		}
		if err != nil {
			return true, err
		}
	}
	return false, nil
}

// coverRequests hides their totals, which for one break are its amount.
func (v *viewer) coverRequests(list []*Request) error {
	for _, r := range list {
		if hidden, err := v.hidesAmounts(r.Plans); err != nil {
			return err
		} else if !hidden {
			continue
		}
		r.Totals = slices.Clone(r.Totals) // the log has the same ones
		for i := range r.Totals {
			r.Totals[i].Amount = new(access.Mask)
		}
		if r.Difference != nil {
			r.Difference = new(access.Mask)
		}
	}
	return nil
}

// checkVeils refuses to pick or to order by what is masked, since the answer would give it away.
func (q *query) checkVeils(byAmount bool) error {
	if !byAmount && !q.readsTexts() {
		return nil
	}
	for _, s := range q.chosen {
		veil, err := q.veil(s.ID)
		if err != nil {
			return err
		} else if veil != nil && veil.HidesAmount && byAmount {
			return refuse(askForGrant, "the amounts of the plan %s are masked, so they cannot pick or order breaks", fault.Quote(s.Plan))
		}
		for name := range q.Fields {
			if veil.Hides(kept.Field{Name: name, Identifies: true}) {
				return refuse(askForGrant, "the field %s of the plan %s is masked, so it cannot pick breaks", fault.Quote(name), fault.Quote(s.Plan))
			}
		}
	}
	return nil
}
