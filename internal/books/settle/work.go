package settle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/books/settle/pricing"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/report"
)

// work is the working out of one settlement, from one view of the books.
type work struct {
	tx      *books.Tx
	terms   *terms.Terms
	options Options
	// before is the last approved settlement, and content the new one.
	before, content *ledger.Content
	files           []blob.File

	routes ledger.Routes
	pricer *pricing.Pricer
	sorter *exchange.Sorter
	rivals rivals
	tally  tally
	// These name the dates that deserve a warning.
	dropped, frozen, stale []string
	byHand                 map[int64]bool // the requests whose matches are paid for
}

func newWork(tx *books.Tx, t *terms.Terms, before *ledger.Content, o Options) *work {
	w := &work{
		tx: tx, terms: t, options: o, before: before, rivals: rivals{tx, t.Name, t.Alongside, t.File},
		byHand: map[int64]bool{}, content: &ledger.Content{Workspace: tx.Workspace, Name: t.Name, Alongside: t.Alongside},
	}
	w.pricer, w.tally = pricing.New(t, &w.routes), newTally(&w.routes, t.Netting == terms.NoNetting)
	return w
}

func (w *work) run() error {
	c := w.content
	for _, s := range w.terms.Sources {
		if _, err := seriesOf(w.tx, s); err != nil {
			return err
		}
		c.Scopes = append(c.Scopes, s.Scope)
	}
	dates, basis, err := survey(w.tx, c.Scopes, c.Through)
	if err != nil {
		return err
	}
	c.Basis = basis
	settled, err := portions(w.tx, c.Name)
	if err != nil {
		return err
	}
	err = w.options.Sorting(w.tx.Ctx, func(sorter *exchange.Sorter) error {
		w.sorter = sorter
		for _, d := range dates {
			key := dateKey{d.series.ID, d.date}
			old, known := settled[key]
			delete(settled, key)
			if err := w.settleDate(d, old, known); err != nil {
				return err
			}
		}
		return nil
	})
	if err = cmp.Or(err, w.takeBack(settled)); err != nil {
		return err
	}
	w.warn(dates)
	if err := w.conclude(); err != nil {
		return err
	}
	return papers.Check(c)
}

// seriesOf returns the series that a source names, all of which the books must know.
func seriesOf(tx *books.Tx, s *terms.Source) (all []*books.Series, err error) {
	partitions := s.Partitions
	if partitions == nil {
		partitions = []string{""}
	}
	for _, partition := range partitions {
		found, err := tx.FindSeries(s.Plan, partition)
		if faults := fault.In(err); faults != nil {
			faults[0].Place = s.Place
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// settleDate passes over a date on which nothing can have changed, and prices one again only if it must.
func (w *work) settleDate(d *runDate, old ledger.Portion, known bool) error {
	reached := func(date string) bool { return date != "" && date <= w.content.Through }
	step := ledger.Step{Portion: old, Plan: d.series.Plan, Partition: d.series.Partition, Known: known, Before: old.File}
	switch {
	case old.Fingerprint != d.fingerprint || old.Pricing != w.terms.Pricing || reached(old.Waiting):
		if err := w.price(d, &step); err != nil {
			return err
		}
	case !reached(old.Due):
		return nil
	}
	return w.add(step)
}

// takeBack reverses the dates that no source covers any more.
func (w *work) takeBack(settled map[dateKey]ledger.Portion) error {
	for _, key := range slices.SortedFunc(maps.Keys(settled), func(a, b dateKey) int { return cmp.Or(cmp.Compare(a.series, b.series), cmp.Compare(a.date, b.date)) }) {
		if settled[key].Sides == "" {
			continue // it has been taken back
		}
		series, err := w.tx.SeriesByID(key.series)
		if err != nil {
			return err
		}
		step := ledger.Step{Portion: ledger.Portion{Series: key.series, Date: key.date}, Plan: series.Plan, Partition: series.Partition, Known: true, Before: settled[key].File}
		if step.Before != "" {
			w.dropped = append(w.dropped, fmt.Sprintf("%s on %s", series, key.date))
		}
		if err := w.add(step); err != nil {
			return err
		}
	}
	return nil
}

// add counts what a step changes. It reads the files as they were stored, so the figures are those of the papers.
func (w *work) add(step ledger.Step) (err error) {
	if err := w.rivals.check(&step); err != nil {
		return err
	}
	step.Due, err = w.content.Changes(w.tx.Ctx, w.tx.Files(), &w.routes, &step, w.tally.add)
	w.content.Steps = append(w.content.Steps, step)
	return err
}

func (w *work) warn(dates []*runDate) {
	c, latest := w.content, map[*books.Series]string{}
	var behind, corrected []string
	for _, d := range dates {
		if latest[d.series] = d.date; d.booked > c.Through {
			corrected = append(corrected, fmt.Sprintf("%s on %s (booked on %s)", d.series, d.date, d.booked))
		}
	}
	newest := ""
	for series, date := range latest {
		stillCovered := func(s terms.Scope) bool { return s.Covers(series.Plan, series.Partition, c.Through) }
		if newest = max(newest, date); date < c.Through && slices.ContainsFunc(c.Scopes, stillCovered) {
			behind = append(behind, fmt.Sprintf("%s after %s", series, date))
		}
	}
	slices.Sort(behind)
	w.warnOf(behind, "the period has no run of %s; a later settlement will take in any that come")
	w.warnOf(corrected, "the correction of %s is after the period, so its old rows are left out or taken back, and its new ones wait; to net them, settle through that day")
	var requests []string
	for _, id := range slices.Sorted(maps.Keys(w.byHand)) {
		requests = append(requests, fmt.Sprint("request ", id))
	}
	w.warnOf(requests, "rows matched by hand are paid at their own amounts, whatever their counterparts came to: %s; see tieout breaks requests --state approved")
	w.warnOf(w.dropped, "the terms no longer cover %s, so what was paid is taken back; to end a source without that, keep it with until")
	w.warnOf(w.frozen, "the terms have changed, but the files of %s are past retention, so rows that were never breaks keep their old prices")
	w.warnOf(w.stale, "the last files of %s were never settled and are now past retention, so only the changes to breaks are settled; check the rest by hand")
	if c.Through > max(newest, books.AddDays(w.tx.Now.Format(time.DateOnly), 1)) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s is in the future: holdbacks are released early, and no later settlement can end before it", c.Through))
	}
}

func (w *work) warnOf(things []string, format string) {
	if len(things) > 0 {
		w.content.Warnings = append(w.content.Warnings, fmt.Sprintf(format, some(things)))
	}
}

// some names the first few of a list.
func some(things []string) string {
	const most = 5
	if len(things) <= most {
		return strings.Join(things, ", ")
	}
	return strings.Join(things[:most], ", ") + " and " + report.Counted(int64(len(things)-most), "other", "others")
}
