package status

import (
	"cmp"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/kept"
)

// Open describes open breaks. Each is pending or overdue.
type Open struct {
	Breaks  int64           `json:"open"`
	Pending int64           `json:"pending"`
	Overdue int64           `json:"overdue"`
	Amounts []figures.Total `json:"open_amounts"`
	Ages    []Age           `json:"ages"`
	// Oldest is the date of the oldest, and OldestAge the greatest age in days.
	Oldest    string `json:"oldest"`
	OldestAge int    `json:"oldest_age"`
}

// Age is the open breaks of some ages, in days.
type Age struct {
	From    int             `json:"from_days"`
	Through *int            `json:"through_days"` // nil for the oldest
	Breaks  int64           `json:"open"`
	Amounts []figures.Total `json:"open_amounts"`
}

// ageStarts are the least ages of the buckets.
var ageStarts = [...]int{0, 2, 8, 31, 91}

type counter struct {
	Open
	byAge         [len(ageStarts)]figures.Totals
	byDate        map[string]int64
	pendingByDate map[string]int64
}

func newCounter() *counter {
	c := &counter{byDate: map[string]int64{}, pendingByDate: map[string]int64{}}
	for i := range c.byAge {
		c.byAge[i] = figures.Totals{}
	}
	return c
}

// Counter counts and adds up the open breaks of a series of runs, up to a date.
type Counter func(s *books.Series, through string) (int64, figures.Totals, error)

// Counter returns one for a transaction that has changed no break. A nil board reads every open one.
func (b *Board) Counter(tx *books.Tx) (Counter, error) {
	n, err := b.at(tx)
	return func(s *books.Series, through string) (int64, figures.Totals, error) {
		var m measured
		var err error
		if o := (Options{Through: through}); n == nil {
			m.open, err = count(tx, s, o)
		} else {
			m, err = o.measureRecord(n.records[s.ID], "")
		}
		if err != nil {
			return 0, nil, err
		}
		return m.open.Breaks, m.open.totals(), nil
	}, err
}

func (c *counter) totals() figures.Totals {
	all := figures.Totals{}
	for _, totals := range c.byAge {
		all.Merge(totals)
	}
	return all
}

func count(tx *books.Tx, s *books.Series, o Options) (*counter, error) {
	today, err := figures.Today(tx, s)
	if err != nil {
		return nil, err
	}
	today = cmp.Or(o.AsOf, today)
	c, ages := newCounter(), map[string]int{}
	first, _ := kept.IDRange(s.ID, cmp.Or(o.From, "0000-01-01"))
	_, last := kept.IDRange(s.ID, cmp.Or(o.Through, endOfTime))
	var side, date, due, currency, amount string
	return c, tx.Each(`SELECT * FROM `+books.OpenBetween("side, date, due, currency, amount"),
		[]any{s.ID, first, last}, func(scan books.Scan) error {
			if err := scan(&side, &date, &due, &currency, &amount); err != nil {
				return err
			}
			if c.byDate[date] == 0 {
				ages[date] = max(0, books.DaysBetween(date, today))
			}
			return c.add(date, ages[date], 1, today < due).Add(side, currency, amount)
		})
}

// add counts some breaks of one date, and returns the totals that their amounts go to.
func (c *counter) add(date string, age int, n int64, pending bool) figures.Totals {
	c.noteOldest(date, age)
	c.byDate[date] += n
	if c.Breaks += n; pending {
		c.Pending += n
		c.pendingByDate[date] += n
	}
	bucket := len(ageStarts) - 1
	for age < ageStarts[bucket] {
		bucket--
	}
	return c.byAge[bucket]
}

func (c *counter) noteOldest(date string, age int) {
	if date != "" {
		c.Oldest, c.OldestAge = min(cmp.Or(c.Oldest, date), date), max(c.OldestAge, age)
	}
}

func (c *counter) merge(other *counter) {
	c.Breaks, c.Pending = c.Breaks+other.Breaks, c.Pending+other.Pending
	c.noteOldest(other.Oldest, other.OldestAge)
	for date, n := range other.byDate {
		c.byDate[date] += n
		c.pendingByDate[date] += other.pendingByDate[date]
	}
	for i, totals := range other.byAge {
		c.byAge[i].Merge(totals)
	}
}

func (c *counter) result() Open {
	open := c.Open
	for i, totals := range c.byAge {
		age := Age{From: ageStarts[i], Amounts: totals.List()}
		if i+1 < len(ageStarts) {
			age.Through = new(ageStarts[i+1] - 1)
		}
		for _, total := range age.Amounts {
			age.Breaks += total.Breaks
		}
		open.Ages = append(open.Ages, age)
	}
	open.Overdue, open.Amounts = open.Breaks-open.Pending, c.totals().List()
	return open
}
