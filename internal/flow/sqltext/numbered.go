package sqltext

import (
	"slices"
	"strings"
)

// Stems returns the names that DuckDB may have numbered to make one: phone_1 and phone, for phone_1_2.
func Stems(name string) (stems []string) {
	for {
		stem, cut := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_")
		if !cut || len(stem)+1 == len(name) || stem == "" {
			return stems
		}
		name, stems = stem, append(stems, stem)
	}
}

// numbered is a shape as a relation has it, where DuckDB gives a number to each name that is taken.
// Which number depends on the tables' columns, so it only says which slots may have one.
func (r *resolver) numbered(s shape) shape {
	if r.id != DuckDB {
		return s
	}
	s = slices.Clone(s)
	taken, repeated, unknown := map[string]bool{}, map[string]bool{}, false
	for i, slot := range s {
		if slot.kind == mixedColumns && slot.from == nil { // it stands for no column
			continue
		}
		root := slot.name
		if stems := Stems(root); stems != nil {
			root = stems[len(stems)-1]
		}
		s[i].numbered = slot.numbered || unknown || taken[slot.name] || repeated[root] || slot.name == "" && len(taken) > 0
		taken[slot.name], repeated[root], unknown = true, repeated[root] || s[i].numbered, unknown || slot.name == ""
	}
	return s
}

// lookNumbered adds those of a slot's columns that may have had one of some names before they were numbered.
func (s slot) lookNumbered(f *found, stems []string, seenOnly bool) {
	for _, stem := range stems {
		if s.name == stem {
			f.take(s.from, false)
		} else if s.kind == tableColumns && !seenOnly {
			for o := range s.from {
				f.take(origins{{reading: o.reading, column: stem}: {}}, false)
			}
		}
	}
}

// unnamed has the origins of the columns that may have come by a number, since nobody can tell their names.
func (s shape) unnamed() shape {
	from := origins{}
	for _, slot := range s {
		if slot.numbered {
			from.add(slot.from)
		}
	}
	return shape{{kind: mixedColumns, from: from}}
}
