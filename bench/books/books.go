// Package books makes up a ledger of expected receipts and the bank statement
// that answers it, and knows which rows belong together.
//
// The data is meant to be hard in the ways that real books are. Some true
// matches cannot be told from wrong ones by anything in the files. The same
// size and seed give the same bytes. Nothing here may be changed to suit a plan.
package books

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// The sides, as indexes.
const (
	Ledger = iota
	Bank
)

// Row is a line of either file.
type Row struct {
	Line  int
	Day   int // from the start of the calendar
	Cents int
	Match *Match // nil if it has no partner

	customer *customer // whose it is, or who pays
	kind     string    // of document, or the bank's channel

	number, batch                   string // in the ledger
	payer, account, reference, memo string // at the bank
	describe                        func() // fills those in, once documents have their numbers
}

// Match is all the rows that belong together.
type Match struct {
	Kind string
	Rows [2][]*Row
}

// Books are both files, and the truth about them.
type Books struct {
	Rows    [2][]*Row
	Matches []*Match

	*rand.Rand
	customers []*customer
	batches   int
}

// Generate makes books with about so many rows on each side.
func Generate(rows int, seed uint64) *Books {
	b := &Books{Rand: rand.New(rand.NewPCG(seed, 0x7469656f7574))}
	for i := range max(rows/8, 10) {
		b.customers = append(b.customers, b.newCustomer(i))
	}
	const trueShare, decoyShare = 0.85, 0.12 // the rest are strays
	for b.size() < int(trueShare*2*float64(rows)) {
		choose(b, cases)(b)
	}
	for range int(decoyShare * 2 * float64(rows)) {
		b.decoy()
	}
	for b.size() < 2*rows {
		b.stray()
	}
	b.number()
	return b
}

func (b *Books) size() int { return len(b.Rows[Ledger]) + len(b.Rows[Bank]) }

// number puts each side in order of date, and in no order within a day. Documents are
// numbered in sequence, so a mistyped number is often that of another invoice.
func (b *Books) number() {
	for _, rows := range b.Rows {
		b.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		slices.SortStableFunc(rows, func(x, y *Row) int { return cmp.Compare(x.Day, y.Day) })
		for i, row := range rows {
			row.Line = i + 2
		}
	}
	for i, row := range b.Rows[Ledger] {
		row.number = documentNumber(row.kind, firstDocument+i)
	}
	for _, rows := range b.Rows {
		for _, row := range rows {
			if row.describe != nil {
				row.describe()
			}
		}
	}
}

const firstDocument = 300_000

func documentNumber(kind string, n int) string {
	return fmt.Sprintf("%s-2026-%06d", map[string]string{invoice: "INV", creditNote: "CN", sale: "POS", reversal: "REV"}[kind], n)
}

func (b *Books) add(side int, row *Row) *Row {
	b.Rows[side] = append(b.Rows[side], row)
	return row
}

func (b *Books) match(kind string, ledger, bank []*Row) {
	m := &Match{kind, [2][]*Row{ledger, bank}}
	for _, row := range slices.Concat(ledger, bank) {
		row.Match = m
	}
	b.Matches = append(b.Matches, m)
}

// odds are values with their weights.
type odds[T any] []struct {
	weight int
	value  T
}

func choose[T any](b *Books, from odds[T]) T {
	total := 0
	for _, o := range from {
		total += o.weight
	}
	n, i := b.IntN(total), 0
	for ; n >= from[i].weight; i++ {
		n -= from[i].weight
	}
	return from[i].value
}

func pick[T any](b *Books, from []T) T { return from[b.IntN(len(from))] }

func (b *Books) chance(percent int) bool { return b.IntN(100) < percent }

// between includes both ends.
func (b *Books) between(low, high int) int { return low + b.IntN(high-low+1) }

// anyCustomer favours a few, who have hundreds of invoices.
func (b *Books) anyCustomer() *customer {
	u := b.Float64()
	return b.customers[int(u*u*float64(len(b.customers)))]
}

var listPrices = []int{4900, 9900, 12800, 19900, 29900, 36000, 49900, 50000, 88800, 99900, 100000, 120000, 150000, 200000, 298000, 500000}

// anyAmount is often one that many other invoices have.
func (b *Books) anyAmount() int {
	cents := 500 + int(math.Exp(11.3+1.2*b.NormFloat64()))
	switch n := b.IntN(100); {
	case n < 20:
		return pick(b, listPrices)
	case n < 45:
		return cents / 100 * 100
	}
	return cents
}
