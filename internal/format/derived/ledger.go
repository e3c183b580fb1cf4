package derived

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
)

// ledger adds up a table's movements by account and currency, and follows their running balance.
type ledger struct {
	*format.Balances
	amount, running, account, currency, date int // slots; -1 for none
	scale                                    int
	dateType                                 column.Type

	mu       sync.Mutex
	accounts map[[2]string]*account
	tooMany  bool
	tooLarge int64 // a record whose figures cannot be added up
}

// account is the movements of one account in one currency.
type account struct {
	name, currency string
	number         int64 // of its first record
	records        int64
	moved          column.Int128
	// These are values of the date field.
	dated               int64
	earliest, latest    int64
	firstDate, lastDate int64
	readings            [2]reading
}

// The ways to read a running balance.
const (
	oldestFirst = iota
	newestFirst
)

// reading follows the balance at the top of the file that each row implies. While
// the rows are whole and listed in the order assumed, it never changes.
type reading struct {
	first, last column.Int128
	shown       int64
	jumps       sighting
}

func (r *reading) add(implied column.Int128, number int64) {
	if r.shown++; r.shown == 1 {
		r.first = implied
	} else if implied != r.last {
		r.jumps.merge(sighting{count: 1, number: number})
	}
	r.last = implied
}

// idle is a cursor that has nothing to do.
type idle struct{}

func (idle) Next() (*format.Block, error) { return nil, nil }

func newLedger(in format.Input) *ledger {
	l := &ledger{Balances: in.Options.Balances, accounts: map[[2]string]*account{}}
	slot := func(name string) int {
		f := fieldNamed(in, name)
		if f == nil {
			return -1
		}
		if l.scale = max(l.scale, int(f.Type.Scale)); name == l.Date {
			l.dateType = f.Type
		}
		return f.Slot
	}
	l.amount, l.running, l.account, l.currency, l.date = slot(l.Amount), slot(l.Running), slot(l.Account), slot(l.Currency), slot(l.Date)
	return l
}

func fieldNamed(in format.Input, name string) *format.Field {
	if i := slices.IndexFunc(in.Fields, func(f format.Field) bool { return f.Name == name }); i >= 0 {
		return &in.Fields[i]
	}
	return nil
}

func (l *ledger) add(b *format.Block) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for r := 0; r < b.Batch.Len && !l.tooMany; r++ {
		key := [2]string{l.AccountName, l.CurrencyCode}
		if l.account >= 0 {
			key[0] = b.Batch.Cols[l.account].Texts[r]
		}
		if l.currency >= 0 {
			key[1] = strings.ToUpper(b.Batch.Cols[l.currency].Texts[r])
		}
		a := l.accounts[key]
		if a == nil {
			a = &account{name: strings.Clone(key[0]), currency: strings.Clone(key[1]), number: b.Lines[r]}
			l.accounts[[2]string{a.name, a.currency}] = a
			l.tooMany = len(l.accounts) > format.MostStatements
		}
		l.post(a, b, r)
	}
}

func (l *ledger) post(a *account, b *format.Block, r int) {
	// With figures this short, no file has rows enough to overflow their sum.
	const mostDigits = 27
	number := b.Lines[r]
	figure := func(slot int) column.Int128 {
		v := &b.Batch.Cols[slot]
		if v.IsNull(r) {
			return column.Int128{}
		}
		n, fits := v.Number(r).Shift(l.scale - int(v.Type.Scale))
		if !fits || !n.Abs().Less(column.Pow10(mostDigits)) {
			l.tooLarge = min(cmp.Or(l.tooLarge, number), number)
		}
		return n
	}
	before := a.moved
	a.moved, a.records, a.number = before.Add(figure(l.amount)), a.records+1, min(a.number, number)
	if l.running >= 0 && !b.Batch.Cols[l.running].IsNull(r) {
		balance := figure(l.running)
		a.readings[oldestFirst].add(balance.Sub(a.moved), number)
		a.readings[newestFirst].add(balance.Add(before), number)
	}
	if l.date >= 0 && !b.Batch.Cols[l.date].IsNull(r) {
		at := b.Batch.Cols[l.date].Ints[r]
		if a.dated++; a.dated == 1 {
			a.firstDate, a.earliest, a.latest = at, at, at
		}
		a.lastDate, a.earliest, a.latest = at, min(a.earliest, at), max(a.latest, at)
	}
}

// ends returns the opening and closing balances that a running one gives.
func (a *account) ends(order int) (opening, closing column.Int128) {
	r := a.readings[order]
	if order == oldestFirst {
		return r.first, r.last.Add(a.moved)
	}
	return r.last.Sub(a.moved), r.first
}

// order says how the rows are listed: as the plan has it, or else as their balances
// fit better, or else by their dates. It is in doubt if none tells, and it matters.
func (l *ledger) order() (order int, inDoubt bool) {
	var jumps [2]int64
	falling := 0
	for _, a := range l.accounts {
		for order := range jumps {
			jumps[order] += a.readings[order].jumps.count
		}
		falling += cmp.Compare(a.firstDate, a.lastDate)
		opening, _ := a.ends(oldestFirst)
		other, _ := a.ends(newestFirst)
		inDoubt = inDoubt || a.readings[oldestFirst].shown > 0 && opening != other
	}
	evidence := cmp.Or(cmp.Compare(jumps[oldestFirst], jumps[newestFirst]), falling)
	if l.Order == format.NewestFirst || l.Order == "" && evidence > 0 {
		return newestFirst, false
	}
	return oldestFirst, inDoubt && l.Order == "" && evidence == 0
}
