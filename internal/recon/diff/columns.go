package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/recon/result"
)

// A result has its rows' fields, but does not say which is the amount. A column is taken for
// it only if it gives the summary's totals in every currency, and each of the largest breaks.

// reading is a way to get a row's worth from its fields.
type reading struct {
	amount, currency int // the currency is -1 if all rows have the same
	total            money
}

// readings are those that nothing has ruled out.
type readings struct {
	all        []*reading
	currencies []string
}

// Where the fields start.
const breakFields, matchedFields = 4, 3

func (v *version) newReadings(side, fields int) *readings {
	r := &readings{currencies: slices.Sorted(maps.Keys(v.money(side, totalAmount)))}
	const mostFields = 1000 // since each may pair with every other
	for amount := range min(fields, mostFields) {
		if len(r.currencies) == 1 {
			r.all = append(r.all, &reading{amount, -1, nil})
		}
		for currency := 0; len(r.currencies) > 1 && currency < min(fields, mostFields); currency++ {
			r.all = append(r.all, &reading{amount, currency, nil})
		}
	}
	return r
}

func (r *readings) read(way *reading, fields []string) worth {
	currency := r.currencies[0]
	if way.currency >= 0 {
		currency = strings.ToUpper(result.Unguarded(fields[way.currency]))
		if _, known := slices.BinarySearch(r.currencies, currency); !known {
			return worth{}
		}
	}
	return worth{parseAmount(fields[way.amount]), currency}
}

// of returns a row's worth, if all the readings agree on it.
func (r *readings) of(fields []string) (w worth) {
	for i, way := range r.all {
		this := r.read(way, fields)
		if i > 0 && (this.currency != w.currency || !this.equals(w.amount)) {
			return worth{}
		}
		w = this
	}
	return w
}

// narrow keeps the readings by which a table adds up to its total, and gives the amounts that some rows are known to have.
func (c *comparison) narrow(r *readings, rows *result.Listed, from int, total money, known map[string]*amount) {
	for _, way := range r.all {
		way.total = nil
	}
	for ; rows.Cells != nil && len(r.all) > 0 && c.goesOn(); rows.Next() {
		first, _, _ := strings.Cut(result.Unguarded(rows.Cells[0]), " ")
		r.all = slices.DeleteFunc(r.all, func(way *reading) bool {
			w := r.read(way, rows.Cells[from:])
			if w.amount == nil || known[first] != nil && !known[first].equals(w.amount) {
				return true
			}
			if way.total == nil {
				way.total = money{}
			}
			way.total.add(w.currency, w.amount)
			return false
		})
	}
	c.fail(rows.Close())
	r.all = slices.DeleteFunc(r.all, func(way *reading) bool { return way.total != nil && !way.total.minus(total).isZero() })
}

// readTables offers the rows that a result has with their fields.
func (c *comparison) readTables(v *version, side int, f *facts) {
	breaks, matches := "breaks-"+v.name(side)+".csv", "matched-"+v.name(side)+".csv"
	largest := map[string]*amount{}
	for _, b := range v.sides[side].Largest {
		if first, _, _ := strings.Cut(b.Lines, " "); b.Amount != nil {
			largest[first] = parseAmount(*b.Amount)
		}
	}
	rows := v.open(breaks, breakFields)
	fields := len(rows.Header) - breakFields
	r := v.newReadings(side, fields)
	offer := func(rows *result.Listed, lines, from int) {
		for ; rows.Cells != nil && len(r.all) > 0 && c.goesOn(); rows.Next() {
			if cells, first := rows.Cells, v.first(side, rows.Cells[lines]); f.wants(first) {
				f.add(v, first, v.each(rows, side, cells[lines], nil), r.of(cells[from:]))
			}
		}
		c.fail(rows.Close())
	}
	c.narrow(r, rows, breakFields, v.money(side, unmatchedAmount), largest)
	offer(v.open(breaks, breakFields), 0, breakFields)
	c.narrow(r, v.open(matches, matchedFields+fields), matchedFields, v.money(side, matchedAmount), nil)
	offer(v.open(matches, matchedFields+fields), 2, matchedFields)
}
