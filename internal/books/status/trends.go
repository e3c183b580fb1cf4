package status

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
)

// Trends are the figures of runs, day by day. A break counts from its own date until the one on which it ended, as the books
// now state these: a restatement changes the past, and a break that was reopened was never closed.
type Trends struct {
	AgeStarts  []int    `json:"age_starts" doc:"The least age, in days, of each count in ages"`
	Currencies []string `json:"currencies" doc:"Those with an amount open on some of these days, the one with the most breaks first"`
	Masked     []string `json:"masked_plans" doc:"The plans that are left out of the amounts, which the caller may not see"`
	Points     []*Point `json:"points"`
}

// Point is the end of one business date.
type Point struct {
	Date      string            `json:"date"`
	MatchRate string            `json:"match_rate" doc:"The percentage of the date's rows that its runs matched, rounded down; empty if it had none"`
	Open      int64             `json:"open"`
	Ages      []int64           `json:"ages" doc:"The open breaks by age"`
	Amounts   map[string]string `json:"open_amounts" doc:"By currency, the sum of the open amounts of both sides without their signs"`
}

// step is what was open from a day until the next step.
type step struct {
	day     int64
	ages    [len(ageStarts)]int64
	breaks  map[string]int64  // those with an amount, by currency
	amounts map[string]string // by currency
}

// history is a plan's steps, in order.
type history struct{ steps []*step }

// shift is how a day differs from the one before.
type shift struct {
	ages    [len(ageStarts)]int64
	amounts figures.Totals
}

type shifts map[int64]*shift

func (s shifts) on(day int64) *shift {
	if s[day] == nil {
		s[day] = &shift{amounts: figures.Totals{}}
	}
	return s[day]
}

// add has a lot open from one day until before another.
func (s shifts) add(l lot, from, until int64) error {
	for i, start := range ageStarts {
		enters, leaves := from+int64(start), until
		if i+1 < len(ageStarts) {
			leaves = min(until, from+int64(ageStarts[i+1]))
		}
		if enters >= leaves {
			break
		}
		s.on(enters).ages[i] += l.Breaks
		s.on(leaves).ages[i] -= l.Breaks
	}
	if l.Amount == nil || from >= until {
		return nil
	}
	size := strings.TrimPrefix(*l.Amount, "-") // a lot has one sign
	return cmp.Or(s.on(from).amounts.AddTotal(figures.Total{Currency: l.Currency, Breaks: l.Breaks, Amount: &size}),
		s.on(until).amounts.AddTotal(figures.Total{Currency: l.Currency, Breaks: -l.Breaks, Amount: new("-" + size)}))
}

func historyOf(records []*record) (*history, error) {
	all := shifts{}
	for _, r := range records {
		for date, s := range r.sheets {
			from := books.DayOf(date)
			for _, l := range s.lots {
				until := int64(math.MaxInt64)
				if l.endedOn != "" {
					until = books.DayOf(l.endedOn)
				}
				if err := all.add(l, from, until); err != nil {
					return nil, err
				}
			}
		}
	}
	h, open, last := new(history), figures.Totals{}, new(step)
	for _, day := range slices.Sorted(maps.Keys(all)) {
		next := new(*last)
		next.day = day
		for i, n := range all[day].ages {
			next.ages[i] += n
		}
		if len(all[day].amounts) > 0 {
			open.Merge(all[day].amounts)
			next.breaks, next.amounts = map[string]int64{}, map[string]string{}
			for _, total := range open.List() {
				if total.Breaks > 0 {
					next.breaks[total.Currency], next.amounts[total.Currency] = total.Breaks, *total.Amount
				}
			}
		}
		h.steps, last = append(h.steps, next), next
	}
	return h, nil
}

func (h *history) on(day int64) *step {
	after, _ := slices.BinarySearchFunc(h.steps, day+1, func(s *step, day int64) int { return cmp.Compare(s.day, day) })
	if after == 0 {
		return new(step)
	}
	return h.steps[after-1]
}

// source is a plan's part in some trends.
type source struct {
	*history
	report *Plan
	masked bool
}

// Trends has a point for each day of a window, from the first that these plans have up to the latest that was run.
func (b *Board) Trends(ctx context.Context, s books.Session, w Window) (*Trends, error) {
	t := &Trends{AgeStarts: slices.Clone(ageStarts[:]), Currencies: []string{}, Masked: []string{}, Points: []*Point{}}
	var sources []source
	var dates []string
	err := b.within(ctx, s, w, func(tx *books.Tx, groups []*group, span Span, latest string) (err error) {
		veils, first := access.NewVeils(tx), endOfTime
		for _, g := range groups {
			var one source
			var failed [3]error
			one.history, failed[0] = g.history()
			one.report, failed[1] = g.report()
			one.masked, failed[2] = g.hidesAmounts(veils)
			if err := cmp.Or(failed[:]...); err != nil {
				return err
			}
			if sources = append(sources, one); one.masked {
				t.Masked = append(t.Masked, g.name())
			}
			if len(one.report.Dates) > 0 {
				first = min(first, one.report.Dates[0].Date)
			}
		}
		dates = slices.DeleteFunc(span.dates(), func(date string) bool { return date < first || date > latest })
		return nil
	})
	weights := map[string]int64{}
	for i := 0; err == nil && i < len(dates); i++ {
		err = t.add(dates[i], sources, weights)
	}
	t.Currencies = slices.AppendSeq(t.Currencies, maps.Keys(weights))
	slices.SortFunc(t.Currencies, func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	return t, err
}

func (t *Trends) add(date string, sources []source, weights map[string]int64) error {
	p := &Point{Date: date, Ages: make([]int64, len(ageStarts)), Amounts: map[string]string{}}
	day, sums := books.DayOf(date), figures.Totals{}
	var rows, matched int64
	for _, s := range sources {
		own, ownMatched := s.report.dateOn(date).rowsAndMatched()
		rows, matched = rows+own, matched+ownMatched
		then := s.on(day)
		for i, n := range then.ages {
			p.Open, p.Ages[i] = p.Open+n, p.Ages[i]+n
		}
		if s.masked {
			continue
		}
		for currency, amount := range then.amounts {
			weights[currency] += then.breaks[currency]
			if err := sums.Add("", currency, amount); err != nil {
				return err
			}
		}
	}
	for _, total := range sums.List() {
		p.Amounts[total.Currency] = *total.Amount
	}
	p.MatchRate, t.Points = percent(matched, rows), append(t.Points, p)
	return nil
}
