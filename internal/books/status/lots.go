package status

import (
	"cmp"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
)

// fate is what breaks have in common that are added up as one lot.
type fate struct {
	due      string // "" once they have ended
	endedOn  string // "" while they are open
	negative bool
	decimals int // -1 with no amount. So a lot that has lost some is spelled as if it had never had them
}

// lot is some breaks of one date, side, currency and fate.
type lot struct {
	fate
	figures.Total
}

// tally is what some breaks of one date come to. It never changes once it is made.
type tally struct {
	lots     []lot
	assigned map[string]int64 // the open ones
	flagged  int64
}

// adder makes a tally.
type adder struct {
	tally
	totals map[fate]figures.Totals
}

func (a *adder) of(f fate) figures.Totals {
	if a.totals == nil {
		a.totals = map[fate]figures.Totals{}
	}
	if a.totals[f] == nil {
		a.totals[f] = figures.Totals{}
	}
	return a.totals[f]
}

func (a *adder) assign(to string, n int64) {
	if a.assigned == nil {
		a.assigned = map[string]int64{}
	}
	if a.assigned[to] += n; a.assigned[to] == 0 {
		delete(a.assigned, to)
	}
}

func (a *adder) merge(t *tally) error {
	for _, l := range t.lots {
		if err := a.of(l.fate).AddTotal(l.Total); err != nil {
			return err
		}
	}
	for to, n := range t.assigned {
		a.assign(to, n)
	}
	a.flagged += t.flagged
	return nil
}

// label is what people and rules may change about an open break, short of ending it.
type label struct {
	assignee string
	flagged  bool
}

// counted is as much of a break as goes into a tally.
type counted struct {
	label
	id, state, due, endedOn, side, currency, amount string
}

const countedColumns = `id, state, due, ended_on, side, currency, amount, assignee, flag`

// scan leaves out the amount of a live break, which a watch revises without naming it in the log.
func (b *counted) scan(scan books.Scan, live bool) error {
	var flag string
	err := scan(&b.id, &b.state, &b.due, &b.endedOn, &b.side, &b.currency, &b.amount, &b.assignee, &flag)
	if b.flagged = flag != ""; live {
		b.currency, b.amount = "", ""
	}
	return err
}

func (b *counted) isOpen() bool { return b.state == string(books.Opened) }

// count adds a break, or with -1 takes it away.
func (a *adder) count(b *counted, times int64) error {
	size, negative := strings.CutPrefix(b.amount, "-")
	_, fraction, _ := strings.Cut(size, ".")
	f, total := fate{negative: negative, decimals: len(fraction)}, figures.Total{Side: b.side, Currency: b.currency, Breaks: times}
	switch {
	case size == "":
		f.decimals = -1
	case times > 0:
		total.Amount = &b.amount
	case negative:
		total.Amount = new(size)
	default:
		total.Amount = new("-" + size)
	}
	if !b.isOpen() {
		f.endedOn = cmp.Or(b.endedOn, startOfTime)
	} else if f.due = b.due; b.assignee != "" {
		a.assign(b.assignee, times)
	}
	if b.flagged {
		a.flagged += times
	}
	return a.of(f).AddTotal(total)
}

func (a *adder) result() tally {
	for f, totals := range a.totals {
		for _, total := range totals.List() {
			if total.Breaks != 0 {
				a.lots = append(a.lots, lot{f, total})
			}
		}
	}
	return a.tally
}
