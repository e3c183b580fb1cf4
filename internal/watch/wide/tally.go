package wide

import (
	"encoding/binary"
	"math/big"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
)

// averagePlaces are those that an average has beyond its terms', as any quotient does.
const averagePlaces = 6

// tally is one aggregate function of a group.
type tally struct {
	function string
	distinct bool
	argument *term // nil for count(*)
	filter   []*term
	// The row that is picked is the least by order.
	order      []*term
	descending []bool
	scale      int // of a sum's terms
	column     change.Column
}

func (t *tally) sums() bool { return t.function == "sum" || t.function == "avg" }

func (t *tally) picks() bool { return !t.sums() && t.function != "count" }

// given is what one row gives to a tally. The mark is nil if that is nothing, and is otherwise
// the row's place in the order, or what makes its value distinct.
type given struct{ mark, value change.Cell }

// gather works out what each of some rows gives.
func (t *tally) gather(f *frame, rows []int32) []given {
	rows = f.filter(t.filter, rows)
	var values []change.Cell
	if t.argument != nil {
		values = f.values(t.argument, rows)
	}
	var numbers *column.Vector
	if t.sums() {
		numbers = f.evaluate(t.argument, rows) // so that a cell that is no number is a problem here
	}
	order := make([][]change.Cell, len(t.order))
	for i, by := range t.order {
		order[i] = f.values(by, rows)
	}
	all, marks := make([]given, len(f.problems)), make([]byte, 0, 16)
	for _, row := range rows {
		keepsNulls := t.argument == nil || t.function == "first" || t.function == "last"
		if !keepsNulls && values[row] == nil || numbers != nil && numbers.IsNull(int(row)) {
			continue
		}
		start := len(marks)
		if t.distinct {
			marks = collationOf(t.argument.column).append(marks, values[row])
		}
		for i, by := range order {
			at := len(marks)
			if marks = collationOf(t.order[i].column).append(marks, by[row]); t.descending[i] && by[row] != nil {
				invert(marks[at:])
			}
		}
		if all[row].mark = marks[start:]; t.function != "count" {
			all[row].value = values[row]
		}
	}
	return all
}

// running is a tally of one group.
type running struct {
	count int64
	total big.Int
	// best is the place of the row that is picked, which alone is not in the index. If that row has gone,
	// best is still a bound below all that are.
	best  string
	gone  bool
	value change.Cell
}

func (r *running) append(dst change.Row, t *tally) change.Row {
	var room [binary.MaxVarintLen64]byte
	dst = change.Append(dst, binary.AppendVarint(room[:0], r.count))
	switch {
	case t.sums():
		return change.Append(dst, r.total.Append(room[:0], 16))
	case t.picks():
		return change.AppendCell(change.Append(dst, r.best), r.value)
	}
	return dst
}

func (r *running) load(stored change.Row, t *tally) change.Row {
	cell, stored := stored.Next()
	r.count, _ = binary.Varint(cell)
	switch {
	case t.sums():
		cell, stored = stored.Next()
		r.total.SetString(column.String(cell), 16)
	case t.picks():
		cell, stored = stored.Next()
		r.best = column.String(cell)
		r.value, stored = stored.Next()
	}
	return stored
}

// result reports false for a number that has too many digits.
func (r *running) result(t *tally) (_ change.Cell, fits bool) {
	switch {
	case t.function == "count":
		return strconv.AppendInt(nil, r.count, 10), true
	case r.count == 0:
		return nil, true
	case t.picks():
		return r.value, true
	}
	total := &r.total
	if t.function == "avg" {
		// Twice the total, with the count added away from zero, over twice the count: that rounds a half away from zero.
		total = column.Pow10(t.column.Scale - t.scale).Big()
		total.Lsh(total.Mul(total, &r.total), 1)
		total.Quo(total.Add(total, big.NewInt(r.count*int64(total.Sign()))), big.NewInt(2*r.count))
	}
	number, fits := column.FromBig(total)
	if !fits {
		return nil, false
	}
	return column.AppendNumber(nil, number, t.column.Scale), true
}
