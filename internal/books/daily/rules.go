package daily

import "github.com/tieout/tieout/internal/recon/engine"

func (w *watcher) applyRules(side int, u *engine.Unmatched) error {
	w.judge.Reset(u.Fields.Len)
	rules := w.plan.Keeping.Rules[side]
	if len(rules) == 0 || u.Held {
		return nil
	}
	today, ownDay := int64(dayOf(w.run.Place.Date())), int64(dayOf(w.run.Date))
	ownDue := w.plan.Keeping.Due(ownDay)
	for i, order := range u.Order.Ints {
		day, due := ownDay, ownDue
		if order <= 0 {
			c := w.carriedAt(side, order)
			day, due = int64(c.day), int64(c.due)
		}
		w.judge.Note(i, today-day, u.Reasons[i], today < due)
	}
	return w.judge.Apply(rules, side, &u.Fields, u.Keys)
}
