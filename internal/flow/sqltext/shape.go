package sqltext

import (
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/flow/task"
)

// reading is one place where a table is named.
type reading struct {
	table   task.Table
	at      int
	touched map[string]bool
	// filtered takes no more columns once it is shared, by a common table that is named twice.
	filtered []string
	shared   bool
	// dated are the columns that its own WHERE sets equal to :date.
	dated []string
}

// origin is a column of a table, or task.AllColumns.
type origin struct {
	*reading
	column string
	// unlikely says that it is a table's name, which DuckDB takes for a column's if nothing else fits.
	unlikely bool
}

type origins map[origin]struct{}

func (o origins) add(more origins) origins {
	maps.Copy(o, more)
	return o
}

func (o origins) likely() (n int) {
	for one := range o {
		if !one.unlikely {
			n++
		}
	}
	return n
}

type slotKind uint8

const (
	// oneColumn has a name, unless the engine makes one up.
	oneColumn slotKind = iota
	// tableColumns are any number of a table's, each under its own name.
	tableColumns
	// mixedColumns are any number, under any names, each from all of the origins.
	mixedColumns
)

// slot is part of a shape. Its origins never change, so slots share them.
type slot struct {
	kind slotKind
	name string
	from origins
	// copied says that its values are its origins' own, so that to filter it is to filter them.
	copied bool
	// null says that it is written as NULL.
	null bool
	// doubtful says that it may not be there.
	doubtful bool
	// numbered says that its names may have been taken, so that DuckDB has made phone_1 or phone_1_1 of phone.
	numbered bool
}

// shape is the columns of a relation, in order. Positions are known up to the first slot that is not oneColumn.
type shape []slot

func (s shape) origins() origins {
	all := origins{}
	for _, slot := range s {
		all.add(slot.from)
	}
	return all
}

func (s shape) weight() (n int) {
	for _, slot := range s {
		n += 1 + len(slot.from)
	}
	return n
}

func (s shape) equal(other shape) bool {
	return slices.EqualFunc(s, other, func(a, b slot) bool { return a.kind == b.kind && a.name == b.name && maps.Equal(a.from, b.from) })
}

// counted returns how many columns have a known position.
func (s shape) counted() int {
	if n := slices.IndexFunc(s, func(s slot) bool { return s.kind != oneColumn }); n >= 0 {
		return n
	}
	return len(s)
}

// shuffled has the same columns, at no known positions.
func (s shape) shuffled() shape { return append(shape{{kind: mixedColumns}}, s...) }

// thinned has some of the columns.
func (s shape) thinned() shape {
	s = s.shuffled()
	for i := range s {
		s[i].doubtful = true
	}
	return s
}

// renamed gives the first columns new names.
func (s shape) renamed(names []string) shape {
	if len(names) == 0 {
		return s
	}
	known := min(s.counted(), len(names))
	var out shape
	for i, slot := range s[:known] {
		slot.name, slot.numbered = names[i], false
		out = append(out, slot)
	}
	rest := s[known:]
	if known < len(names) {
		from := rest.origins()
		for _, name := range names[known:] {
			out = append(out, slot{name: name, from: from})
		}
		rest = rest.thinned()
	}
	return append(out, rest...)
}

// paired is the shape of a set operation: the first side's names, with the values of both.
func (s shape) paired(other shape) shape {
	known := min(s.counted(), other.counted())
	out := slices.Clone(s)
	for i := range known {
		out[i].from = origins{}.add(s[i].from).add(other[i].from)
		out[i].copied, out[i].null = s[i].copied && other[i].copied, s[i].null && other[i].null
	}
	if sameTable(s[known:], other[known:]) {
		out[known].from = origins{}.add(s[known].from).add(other[known].from)
		return out
	}
	rest := other[known:].origins()
	for i := known; i < len(out); i++ {
		if out[i].kind != tableColumns {
			out[i].from, out[i].copied = origins{}.add(out[i].from).add(rest), false
		}
	}
	if s.counted() < len(s) && s[len(s)-1].kind != mixedColumns {
		out = append(out, slot{kind: mixedColumns, from: rest})
	}
	return out
}

// sameTable says that both are all the columns of one table, which then pair by name.
func sameTable(a, b shape) bool {
	if len(a) != 1 || len(b) != 1 || a[0].kind != tableColumns || b[0].kind != tableColumns {
		return false
	}
	tables := map[task.Table]bool{}
	for o := range slices.Concat(a, b).origins() {
		tables[o.table] = true
	}
	return len(tables) == 1
}

// merged is the shape of a set operation by name. It has one slot for each name, and one for each other kind.
func (s shape) merged(other shape) shape {
	type key struct {
		kind slotKind
		name string
	}
	var out shape
	index := map[key]int{}
	for _, slot := range slices.Concat(s.shuffled(), other) {
		if i, seen := index[key{slot.kind, slot.name}]; seen {
			if out[i].from == nil && slot.from != nil {
				out[i].from = origins{}
			}
			out[i].from.add(slot.from)
			out[i].null = out[i].null && slot.null
			out[i].copied, out[i].numbered = out[i].copied && slot.copied, out[i].numbered || slot.numbered
		} else {
			index[key{slot.kind, slot.name}] = len(out)
			slot.from = maps.Clone(slot.from)
			out = append(out, slot)
		}
	}
	return out
}

// found is what a name may stand for.
type found struct {
	// copies are those of its origins whose values it has unchanged.
	from, copies origins
	// certain says that there is such a column, so that no other need be looked for.
	certain bool
}

func (f *found) take(from origins, copied bool) {
	if f.from == nil {
		f.from, f.copies = origins{}, origins{}
	}
	if f.from.add(from); copied {
		f.copies.add(from)
	}
}

// look adds the columns that may have a name. If seenOnly, it leaves out those whose names are unknown.
func (s shape) look(f *found, name string, seenOnly bool) {
	stems := Stems(name)
	for _, slot := range s {
		if slot.numbered {
			slot.lookNumbered(f, stems, seenOnly)
		}
		switch {
		case slot.name == name:
			f.take(slot.from, slot.copied)
			f.certain = f.certain || !slot.doubtful
		case slot.name != "" || seenOnly || slot.from == nil:
		case slot.kind == tableColumns:
			for o := range slot.from {
				f.take(origins{{reading: o.reading, column: name}: {}}, true)
			}
		default:
			f.take(slot.from, false)
		}
	}
}
