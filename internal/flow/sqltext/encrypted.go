package sqltext

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// stored is a column of one of a query's Reads, or task.AllColumns.
type stored struct {
	read   int
	column string
}

// demand is a place where a query needs two values to be both encrypted or both clear.
// One that is computed with has no other side, and so must be clear.
type demand struct {
	at       fault.Place
	sides    [2][]stored
	compares bool
}

// demands gathers them in a second pass, in which a value's origins are only the columns that it is a copy of.
type demands struct {
	reads map[task.Table]int
	seen  map[string]bool
	all   []demand
}

func (q *Query) findDemands(p *parsing, tree *query) {
	d, lints := &demands{reads: map[task.Table]int{}, seen: map[string]bool{}}, p.lints
	for i, use := range q.Reads {
		d.reads[use.Table] = i
	}
	(&resolver{parsing: p, readings: map[*relation]*reading{}, demands: d}).query(tree, nil, false)
	q.demands, p.lints = d.all, lints
}

func (r *resolver) demand(at int, compares bool, a, b origins) {
	if r.demands == nil || len(a)+len(b) == 0 || !r.spend(len(a)+len(b)) {
		return
	}
	d := demand{compares: compares}
	for i, side := range []origins{a, b} {
		for o := range side {
			if !o.unlikely {
				d.sides[i] = append(d.sides[i], stored{r.demands.reads[o.table], o.column})
			}
		}
		slices.SortFunc(d.sides[i], func(a, b stored) int { return cmp.Or(a.read-b.read, cmp.Compare(a.column, b.column)) })
	}
	if key := fmt.Sprint(d.sides); !r.demands.seen[key] {
		d.at = r.place(at)
		r.demands.seen[key], r.demands.all = true, append(r.demands.all, d)
	}
}

// follow is gather for the second pass, on anything but a name or a star. Whatever is not known to be harmless computes.
func (r *resolver) follow(into origins, e *expr, s *scope) {
	var operands []origins
	var places []int
	for _, arg := range e.args {
		if from := r.value(arg, s); !arg.key {
			operands, places = append(operands, from), append(places, arg.start())
		}
	}
	if e.query != nil {
		switch result := r.query(e.query, s, e.kind == existsExpr); {
		case e.scalar:
			into.add(result.origins())
		case e.kind != existsExpr:
			operands, places = append(operands, result.origins()), append(places, e.start())
		}
	}
	for i, from := range operands {
		if !e.equates || len(operands) == 1 {
			r.demand(places[i], false, from, nil)
		} else if i > 0 {
			r.demand(places[0], true, operands[0], from)
		}
	}
}

// followOrder is for one expression that a result is sorted by.
func (r *resolver) followOrder(e *expr, result shape) {
	switch {
	case e.key:
	case e.position > 0 && e.position <= result.counted():
		r.demand(e.at, false, result[e.position-1].from, nil)
	case e.position > 0:
		r.demand(e.at, false, result[result.counted():].origins(), nil)
	case e.kind == starExpr:
		r.demand(e.at, false, result.origins(), nil)
	}
}

// followBranch is for a set operation, which compares its branches' values or puts them in one column.
func (r *resolver) followBranch(branch *query, before, next shape, byName bool) {
	if r.demands == nil {
		return
	}
	at := nowhere
	if items := firstBranch(branch).items; len(items) > 0 {
		at = items[0].value.start()
	}
	known := min(before.counted(), next.counted())
	if byName {
		for _, sides := range [][2]shape{{before, next}, {next, before}} {
			for _, one := range sides[0] {
				var f found
				if one.name != "" && !one.null {
					r.look(&f, slices.DeleteFunc(slices.Clone(sides[1]), func(s slot) bool { return s.null }), one.name)
				}
				if f.from != nil {
					r.demand(at, true, one.from, f.from)
				}
			}
		}
		unnamed := func(s shape) origins {
			return slices.DeleteFunc(slices.Clone(s), func(s slot) bool { return s.name != "" }).origins()
		}
		if a, b := unnamed(before), unnamed(next); len(a) > 0 && len(b) > 0 {
			r.demand(at, true, a, b)
		}
		return
	}
	for i := range known {
		if !before[i].null && !next[i].null {
			r.demand(at, true, before[i].from, next[i].from)
		}
	}
	r.demand(at, true, before[known:].origins(), next[known:].origins())
}

// keys marks expressions that are only grouped by, counted or tested for null.
func keys(all []*expr) []*expr {
	for _, e := range all {
		e.key = true
	}
	return all
}

// positions marks those of an ORDER BY that are numbers of the result's columns.
func (p *parsing) positions(all []*expr) []*expr {
	for _, e := range all {
		if e.kind == otherExpr && len(e.args) == 0 && e.at >= 0 && e.at < len(p.tokens) {
			e.position, _ = strconv.Atoi(p.tokens[e.at].text)
		}
	}
	return all
}

// CheckEncrypted refuses a query that would take an encrypted column's stored text for its value.
func (q *Query) CheckEncrypted(ctx context.Context, protection func(context.Context, task.Table) (map[string]task.Protection, error)) (err error) {
	if len(q.demands) == 0 {
		return nil
	}
	protected := make([]map[string]task.Protection, len(q.Reads))
	for i, use := range q.Reads {
		if protected[i], err = protection(ctx, use.Table); err != nil {
			return err
		}
	}
	encrypted := func(side []stored) string {
		for _, c := range side {
			table, names := protected[c.read], []string{strings.ToLower(c.column)}
			if c.column == task.AllColumns {
				names = slices.Sorted(maps.Keys(table))
			}
			for _, name := range names {
				p, named := table[name]
				if !named {
					p = table[task.AllColumns]
				}
				if p.Sealed || p.Seal != nil {
					return q.Reads[c.read].Table.String() + "." + name
				}
			}
		}
		return ""
	}
	for _, d := range q.demands {
		a, b := encrypted(d.sides[0]), encrypted(d.sides[1])
		switch {
		case (a == "") == (b == ""):
		case d.compares:
			return task.Final{Err: &fault.Error{
				Place: d.at, Problem: a + b + " is stored encrypted, and is compared or combined with a value that is not, so none would be equal",
				Mend: "put the other value in a column that is encrypted too, or mask the column instead of encrypting it",
			}}
		default:
			return task.Final{Err: &fault.Error{
				Place: d.at, Problem: a + " is stored encrypted, so SQL cannot compute with it or sort by it",
				Mend: "only copy, group by or count it, test it for null, or join it to another encrypted column; work out the rest as it is loaded, or mask it instead",
			}}
		}
	}
	return nil
}
