package keyed

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"sort"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// index is a hash table of the keys. It holds only row numbers, which makes it
// a fifth of the size of a map, and nothing for the collector to follow.
type index struct {
	seed   maphash.Seed
	slots  []int32 // 1 + the number of a key, or 0; at least half are 0
	firsts []int32 // by key: its first row in file order
	starts []int32 // by key: where its rows start in order
	order  []int32 // the rows, by key and then by range
}

// IsIndexed reports whether the table has been read. One of a plan that is only being checked has not.
func (t *Table) IsIndexed() bool { return t.slots != nil }

// Index makes the rows findable. It fails if some could not be found, or not told apart.
func (t *Table) Index() *fault.Error {
	t.seed, t.slots = maphash.MakeSeed(), make([]int32, 2<<bits.Len(uint(t.Len())))
	keyOf, key := make([]int32, t.Len()), make([]column.Value, len(t.Key))
	t.order = column.AllRows(nil, t.Len())
	for row := range keyOf {
		for i, f := range t.Key {
			if key[i] = t.Value(f, row); key[i].Null {
				return t.refuse(row, fmt.Sprintf("has a row with %s, which no key can find", t.spell(row, f)),
					fmt.Sprintf("fill it in, or leave such rows out with where: %s is not null", t.Names[f]))
			}
		}
		slot := t.slot(key)
		if *slot == 0 {
			t.firsts = append(t.firsts, int32(row))
			*slot = int32(len(t.firsts))
		}
		keyOf[row] = *slot
	}
	slices.SortFunc(t.order, func(a, b int32) int {
		if keyOf[a] != keyOf[b] {
			return cmp.Compare(keyOf[a], keyOf[b])
		}
		return cmp.Or(t.end(t.Ranged(), a).Cmp(t.end(t.Ranged(), b)), cmp.Compare(a, b))
	})
	for i, row := range t.order {
		before := int32(None)
		if i > 0 && keyOf[t.order[i-1]] == keyOf[row] {
			before = t.order[i-1]
		} else {
			t.starts = append(t.starts, int32(i))
		}
		if err := t.checkRange(before, row); err != nil {
			return err
		}
	}
	t.starts = append(t.starts, int32(t.Len()))
	return nil
}

// checkRange holds a row to itself, and to the one before it under the same key.
func (t *Table) checkRange(before, row int32) *fault.Error {
	spell := func(fields ...int) string { return t.spell(int(row), slices.Concat(t.Key, fields)...) }
	both := t.Lower != None && t.Upper != None
	switch {
	case both && t.end(t.Lower, row).Cmp(t.end(t.Upper, row)) > 0:
		return t.refuse(int(row), "has a range that ends before it starts: "+spell(t.Lower, t.Upper), "check lower_bound and upper_bound, and the row")
	case before == None:
	case t.end(t.Ranged(), before) == t.end(t.Ranged(), row):
		return t.refuse(int(row), fmt.Sprintf("repeats the key %s, which is at %s too", spell(t.Ranged()), t.Place(int(before))),
			"remove one of the rows, or add to key: the field that tells them apart")
	case both && t.end(t.Upper, before).Cmp(t.end(t.Lower, row)) >= 0:
		return t.refuse(int(row), fmt.Sprintf("has a range, %s, that overlaps the one at %s", spell(t.Lower, t.Upper), t.Place(int(before))),
			"both ends count; where ranges share an end, give only lower_bound if it belongs to the later, or only upper_bound if to the earlier")
	}
	return nil
}

func (t *Table) refuse(row int, problem, mend string) *fault.Error {
	t.slots = nil
	return &fault.Error{Place: t.Place(row), Problem: fmt.Sprintf("the lookup %s %s", fault.Quote(t.Name), problem), Mend: mend}
}

// Beyond is larger than any value.
var Beyond = column.Pow10(column.MaxDigits)

// end returns one end of a row's range.
func (t *Table) end(field int, row int32) column.Int128 {
	switch {
	case field == None:
		return column.Int128{}
	case !t.cols[field].IsNull(int(row)):
		return t.cols[field].Number(int(row))
	case field == t.Lower:
		return Beyond.Neg()
	}
	return Beyond
}

// slot returns where a key is, or would go.
func (t *Table) slot(key []column.Value) *int32 {
	var hash uint64
	for _, v := range key {
		hash *= 0x9e3779b97f4a7c15
		if v.Text != "" {
			hash += maphash.String(t.seed, v.Text)
		} else {
			hash += maphash.Comparable(t.seed, v.Number)
		}
	}
	for ; ; hash++ {
		slot := &t.slots[hash&uint64(len(t.slots)-1)]
		if *slot == 0 || t.hasKey(int(t.firsts[*slot-1]), key) {
			return slot
		}
	}
}

func (t *Table) hasKey(row int, key []column.Value) bool {
	for i, f := range t.Key {
		if t.Value(f, row) != key[i] {
			return false
		}
	}
	return true
}

// Point is a value in the units of a table's range: the nearest at or below it, and at or above.
type Point struct{ Floor, Ceiling column.Int128 }

// Find returns the row of a key, which has the table's types, or None. If the
// key has rows but no range holds the point, near is the closest below it, or else above.
func (t *Table) Find(key []column.Value, p Point) (row, near int) {
	n := *t.slot(key)
	switch {
	case n == 0:
		return None, None
	case t.Ranged() == None:
		return int(t.firsts[n-1]), None
	}
	rows := t.order[t.starts[n-1]:t.starts[n]]
	var i int
	if t.Lower != None {
		i = sort.Search(len(rows), func(i int) bool { return t.end(t.Lower, rows[i]).Cmp(p.Floor) > 0 }) - 1
	} else {
		i = sort.Search(len(rows), func(i int) bool { return t.end(t.Upper, rows[i]).Cmp(p.Ceiling) >= 0 })
	}
	closest := rows[min(max(i, 0), len(rows)-1)]
	if i < 0 || t.Upper != None && t.end(t.Upper, closest).Cmp(p.Ceiling) < 0 || t.isStale(closest, p) {
		return None, int(closest)
	}
	return int(closest), None
}

func (t *Table) isStale(row int32, p Point) bool {
	if t.MaxAge == None || t.cols[t.Lower].IsNull(int(row)) {
		return false
	}
	from, to := t.cols[t.Lower].Ints[row], int64(p.Floor.Lo)
	if t.Types[t.Lower].Kind == column.Timestamp {
		from, to = column.DayOf(from), column.DayOf(to)
	}
	return to-from > t.MaxAge
}

// SpellRange describes the range of a row, and where it was read.
func (t *Table) SpellRange(row int) string {
	text := fmt.Sprintf("%s, at %s", t.spell(row, t.Lower, t.Upper), t.Place(row))
	if t.MaxAge != None {
		text += fmt.Sprintf(", and max_age is %d", t.MaxAge)
	}
	return text
}
