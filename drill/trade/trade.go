// Package trade invents some days of a marketplace's sales and bank lines. It knows
// what must become of each row and what each party is owed, and uses nothing of Tieout.
package trade

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// Days is how many business dates there are. They are numbered from 1.
const Days = 6

// The sides.
const (
	Shop = "shop"
	Bank = "bank"
)

var (
	// Partitions each have files of their own.
	Partitions = []string{"east", "west"}

	merchants  = []string{"baker", "cobbler", "draper", "florist", "grocer"}
	currencies = []string{"EUR", "EUR", "GBP"}
)

// Day is one business date of one partition.
type Day struct {
	Partition string
	Number    int
}

// Date returns the business date with a number.
func Date(number int) string { return fmt.Sprintf("2026-11-%02d", number) }

// Kind is why a row is in the files.
type Kind int

// The kinds.
const (
	Paired  Kind = iota // a sale or its bank line, which may be some days late
	Unpaid              // a sale that never reaches the bank
	Garbled             // a sale or its bank line, whose references differ
	Charge              // a bank line with no sale
	Dust                // a charge that the plan's rule writes off
)

// Row is a line of a file.
type Row struct {
	Side, Ref, Merchant, Currency string
	Cents                         int64
	Kind                          Kind
}

// Amount is as the files have it.
func (r Row) Amount() string { return Decimal(r.Cents) }

// Decimal writes cents as 12.30.
func Decimal(cents int64) string {
	if cents < 0 {
		return "-" + Decimal(-cents)
	}
	return fmt.Sprintf("%d.%02d", cents/100, cents%100)
}

// Trade has two statements of each day.
type Trade struct {
	// Final is the truth. Flawed lacks some of its rows, has wrong amounts in others, and has some that never were.
	Final, Flawed map[Day][]Row
}

// New invents trade with about so many sales on each day of each partition.
func New(sales int, seed uint64) *Trade {
	t := &Trade{Final: map[Day][]Row{}, Flawed: map[Day][]Row{}}
	random := rand.New(rand.NewPCG(seed, 1))
	for _, partition := range Partitions {
		for number := 1; number <= Days; number++ {
			day := Day{partition, number}
			t.addSales(day, sales, random)
			t.addOddities(day, random)
			t.Flawed[day] = spoil(day, t.Final[day], random)
		}
	}
	return t
}

func newRow(side string, kind Kind, day Day, series string, n int, random *rand.Rand) Row {
	r := Row{
		Side: side, Kind: kind, Ref: fmt.Sprintf("%s-%d-%s%d", day.Partition, day.Number, series, n),
		Merchant: merchants[random.IntN(len(merchants))], Currency: currencies[random.IntN(len(currencies))], Cents: 100 + random.Int64N(100_000),
	}
	if random.IntN(12) == 0 {
		r.Cents = -r.Cents
	}
	return r
}

func (r Row) atBank() Row {
	r.Side = Bank
	return r
}

func (t *Trade) add(day Day, rows ...Row) { t.Final[day] = append(t.Final[day], rows...) }

func (t *Trade) addSales(day Day, sales int, random *rand.Rand) {
	for n := range sales {
		sale, paid, copies := newRow(Shop, Paired, day, "S", n, random), day, 1
		switch chance := random.IntN(100); {
		case chance < 4:
			paid.Number += 1 + random.IntN(2)
		case chance < 5:
			paid.Number += Days
		case chance < 6:
			copies = 2 // only their occurrence tells these apart
		}
		for range copies {
			if paid.Number > Days {
				sale.Kind = Unpaid
			} else {
				t.add(paid, sale.atBank())
			}
			t.add(day, sale)
		}
	}
}

func (t *Trade) addOddities(day Day, random *rand.Rand) {
	sale := newRow(Shop, Garbled, day, "G", 0, random)
	line := sale.atBank()
	line.Ref += "x"
	t.add(day, sale, line)
	for n := range 20 {
		dust := newRow(Bank, Dust, day, "D", n, random)
		if dust.Cents = 1 + random.Int64N(dustCents); day.Number+graceDays > Days {
			dust.Kind = Charge // still pending at the end, so no rule writes it off
		}
		t.add(day, dust, newRow(Bank, Charge, day, "C", n, random))
	}
}

// spoil leaves alone the rows that people decide on, but adds a charge that a correction will take from under them.
func spoil(day Day, final []Row, random *rand.Rand) []Row {
	flawed := []Row{newRow(Bank, Charge, day, "F", 0, random)}
	for n, r := range final {
		switch chance := random.IntN(200); {
		case r.Kind != Paired || chance > 2:
			flawed = append(flawed, r)
		case chance == 1:
			r.Cents++
			flawed = append(flawed, r)
		case chance == 2: // these match, and so are paid for until the correction
			phantom := newRow(Shop, Paired, day, "P", n, random)
			flawed = append(flawed, r, phantom, phantom.atBank())
		}
	}
	random.Shuffle(len(flawed), func(i, j int) { flawed[i], flawed[j] = flawed[j], flawed[i] })
	return flawed
}

// Refs returns the references of the rows of one kind, sorted.
func Refs(rows []Row, kind Kind) (refs []string) {
	for _, r := range rows {
		if r.Kind == kind {
			refs = append(refs, r.Ref)
		}
	}
	slices.Sort(refs)
	return refs
}
