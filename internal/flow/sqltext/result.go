package sqltext

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/flow/task"
)

// start is the first token of an expression, which for an operator is not where the parsers place it.
func (e *expr) start() int {
	at := e.at
	for _, arg := range e.args {
		if first := arg.start(); at == nowhere || first != nowhere && first < at {
			at = first
		}
	}
	return at
}

// uses puts together the readings of each table, in the order of the text.
func (r *resolver) uses() (uses []task.Use) {
	index := map[task.Table]int{}
	for _, one := range slices.SortedFunc(maps.Values(r.readings), func(a, b *reading) int {
		return cmp.Or(a.at-b.at, cmp.Compare(a.table.String(), b.table.String()))
	}) {
		i, seen := index[one.table]
		if !seen {
			i, index[one.table] = len(uses), len(uses)
			uses = append(uses, task.Use{Thing: task.Thing{Table: one.table}, At: r.place(one.at), Filtered: slices.Sorted(slices.Values(one.filtered)), Dated: slices.Clone(one.dated)})
		}
		uses[i].Columns = slices.AppendSeq(uses[i].Columns, maps.Keys(one.touched))
		uses[i].Dated = slices.DeleteFunc(uses[i].Dated, func(name string) bool { return !slices.Contains(one.dated, name) })
		uses[i].Filtered = slices.DeleteFunc(uses[i].Filtered, func(name string) bool { return !slices.Contains(one.filtered, name) })
	}
	for i := range uses {
		slices.Sort(uses[i].Columns)
		uses[i].Columns = slices.Compact(uses[i].Columns)
	}
	return uses
}

// repeats are the columns whose names were taken, under those that DuckDB stores them by. Other engines store none.
func (r *resolver) repeats(result shape) (numbered shape) {
	taken, count := map[string]bool{}, map[string]int{}
	for _, slot := range result {
		if stem := slot.name; r.id == DuckDB && stem != "" && taken[stem] && !slot.doubtful {
			for taken[slot.name] {
				count[stem]++
				slot.name = stem + "_" + strconv.Itoa(count[stem])
			}
			numbered = append(numbered, slot)
		}
		taken[slot.name] = taken[slot.name] || !slot.doubtful
	}
	return numbered
}

// derivations has one for each name, at most one for stars, and at most one that is mixed.
func (r *resolver) derivations(result shape) (all []task.Derivation) {
	type key struct {
		name  string
		mixed bool
	}
	index := map[key]int{}
	for _, slot := range slices.Concat(result, r.repeats(result), result.unnamed()) {
		k := key{cmp.Or(slot.name, task.AllColumns), slot.name == "" && slot.kind != tableColumns || slot.name == task.AllColumns}
		if k.mixed && len(slot.from) == 0 || slot.doubtful && slot.from == nil {
			continue
		}
		i, seen := index[k]
		if !seen {
			i, index[k] = len(all), len(all)
			all = append(all, task.Derivation{To: task.Column{Name: k.name}, Mixed: k.mixed})
		}
		for o := range slot.from {
			all[i].From = append(all[i].From, task.Column{Thing: task.Thing{Table: o.table}, Name: o.column, Unlikely: o.unlikely})
		}
	}
	for i := range all {
		slices.SortFunc(all[i].From, func(a, b task.Column) int {
			s, t := a.Thing.Table, b.Thing.Table
			rank := map[bool]int{true: 1}
			return cmp.Or(cmp.Compare(s.Schema, t.Schema), cmp.Compare(s.Name, t.Name), cmp.Compare(a.Name, b.Name), rank[a.Unlikely]-rank[b.Unlikely])
		})
		all[i].From = slices.CompactFunc(all[i].From, func(a, b task.Column) bool { return a.Thing == b.Thing && a.Name == b.Name })
	}
	return all
}
