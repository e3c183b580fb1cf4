package workload

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const dailyPlan = `name: daily
grace: 1
sides:
  shop:
    from: shop-{date}.csv
    fields: {ref: text, store: text, currency: text, total: decimal(2)}
    amount: total
    currency: currency
  bank:
    from: bank-{date}.csv
    fields: {ref: text, store: text, currency: text, total: decimal(2)}
    amount: total
    currency: currency
match:
  - name: exact
    where: [shop.ref = bank.ref, shop.total = bank.total]
breaks:
  - write_off: 0.99
  - {assign: ann, when: "store = 'S007'"}
`

func businessDate(day int) string {
	return time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// writeDay writes the files of a day. Each function adds the rows of a side.
func writeDay(dir string, day int, shop, bank func(*bufio.Writer)) error {
	files := map[string]func(*bufio.Writer){PlanFile: func(w *bufio.Writer) { w.WriteString(dailyPlan) }}
	for side, rows := range map[string]func(*bufio.Writer){"shop": shop, "bank": bank} {
		files[side+"-"+businessDate(day)+".csv"] = func(w *bufio.Writer) {
			w.WriteString("ref,store,currency,total\n")
			rows(w)
		}
	}
	return writeFiles(dir, files)
}

// Year is daily files in which one payment in 100 reaches the bank a day late, and a small one never does.
type Year struct {
	Dir  string
	Rows uint64
}

// Date returns the business date of a day, which counts from 1.
func (Year) Date(day int) string { return businessDate(day) }

// Write writes a day's files.
func (y Year) Write(day int) error {
	write := func(w *bufio.Writer, day int, i uint64) {
		h := mix(uint64(day)<<40 + i)
		cents := 100 + int(h%90_000)
		if i%100 == 1 {
			cents = 1 + cents%99
		}
		fmt.Fprintf(w, "R%03d%09d,S%03d,EUR,%s\n", day, i, h>>32%stores, money(cents))
	}
	return writeDay(y.Dir, day, func(w *bufio.Writer) {
		for i := range y.Rows {
			write(w, day, i)
		}
	}, func(w *bufio.Writer) {
		for n := range y.Rows {
			if i := shuffled(n, y.Rows); i%100 > 1 {
				write(w, day, i)
			} else if i%100 == 0 && day > 1 {
				write(w, day-1, i)
			}
		}
	})
}

// Remove deletes a day's files.
func (y Year) Remove(day int) error {
	path := func(side string) string { return filepath.Join(y.Dir, side+"-"+y.Date(day)+".csv") }
	return errors.Join(os.Remove(path("shop")), os.Remove(path("bank")))
}

func (y Year) lateAndLost() (late, lost int64) { return int64(y.Rows+99) / 100, int64(y.Rows+98) / 100 }

// Open returns how many breaks are open after any day.
func (y Year) Open() int64 {
	late, lost := y.lateAndLost()
	return late + lost
}

// CheckResult checks the result of any day but the first.
func (y Year) CheckResult(dir string) error {
	rows := int64(y.Rows)
	late, lost := y.lateAndLost()
	return Truth{
		Read:   Counts{"shop": rows + late + lost, "bank": rows - lost},
		Passes: Counts{"exact": rows - lost},
		Breaks: Counts{"shop": late + 2*lost, "bank": 0},
	}.CheckResult(dir)
}

// Backlog is daily files of which nothing ever matches.
type Backlog struct {
	Dir  string
	Rows uint64
}

// Date returns the business date of a day, which counts from 1.
func (Backlog) Date(day int) string { return businessDate(day) }

// Listed is a break, as tieout breaks list --json gives it.
type Listed struct {
	Side, Date, Reason, Amount, Currency, Assignee string
	Pending                                        bool

	ref, store string
}

func (l Listed) cents() int {
	n, _ := strconv.Atoi(strings.Replace(l.Amount, ".", "", 1))
	return n
}

// row is the break that a row becomes, as it stands after some days.
func (Backlog) row(side string, day, days int, i uint64) Listed {
	h := mix(uint64(day)<<40 + 2*i + uint64(side[0]&1))
	l := Listed{Side: side, Date: businessDate(day), Reason: "no_counterpart", Currency: "EUR", Pending: day == days}
	l.ref, l.store, l.Amount = fmt.Sprintf("%s%d-%d", side, day, i), fmt.Sprintf("S%03d", h>>32%stores), money(100+int(h%900_000))
	if i%1000 == 0 { // both sides have the reference, with amounts that differ
		l.ref, l.Reason, l.Amount = fmt.Sprintf("both%d-%d", day, i), "differs", money(100*int(side[0]))
	}
	if i%50_000 == 7 {
		l.Currency = "CHF"
	}
	if l.store == "S007" {
		l.Assignee = "ann"
	}
	return l
}

// Write writes a day's files.
func (b Backlog) Write(day int) error {
	rows := func(side string) func(*bufio.Writer) {
		return func(w *bufio.Writer) {
			for i := range b.Rows {
				l := b.row(side, day, day, i)
				fmt.Fprintf(w, "%s,%s,%s,%s\n", l.ref, l.store, l.Currency, l.Amount)
			}
		}
	}
	return writeDay(b.Dir, day, rows("shop"), rows("bank"))
}

// Page is a filter on breaks.
type Page struct {
	Flags []string
	Has   func(Listed) bool
}

// Pages returns filters that find many breaks, few and none.
func (Backlog) Pages() []Page {
	page := func(flags string, has func(Listed) bool) Page { return Page{strings.Fields(flags), has} }
	return []Page{
		page("--side bank", func(l Listed) bool { return l.Side == "bank" }),
		page("--reason differs", func(l Listed) bool { return l.Reason == "differs" }),
		page("--assignee ann --side shop", func(l Listed) bool { return l.Assignee == "ann" && l.Side == "shop" }),
		page("--assignee nobody", func(Listed) bool { return false }),
		page("--currency CHF", func(l Listed) bool { return l.Currency == "CHF" }),
		page("--date "+businessDate(3), func(l Listed) bool { return l.Date == businessDate(3) }),
		page("--pending", func(l Listed) bool { return l.Pending }),
		page("--min-amount 5000 --max-amount 5000.20", func(l Listed) bool { return l.cents() >= 500_000 && l.cents() <= 500_020 }),
		page("--min-amount 8000 --overdue", func(l Listed) bool { return l.cents() >= 800_000 && !l.Pending }),
		page("--sort amount --date "+businessDate(2), func(l Listed) bool { return l.Date == businessDate(2) }),
		page("--flagged", func(Listed) bool { return false }),
	}
}

// Count returns how many breaks, up to most, a page has after some days.
func (b Backlog) Count(p Page, days, most int) (n int) {
	for day := 1; day <= days; day++ {
		for i := uint64(0); i < 2*b.Rows && n < most; i++ {
			if p.Has(b.row([]string{"shop", "bank"}[i%2], day, days, i/2)) {
				n++
			}
		}
	}
	return n
}
