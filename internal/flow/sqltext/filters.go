package sqltext

import (
	"maps"
	"slices"
)

// link says that a filter on some columns narrows others too, since a join makes them equal.
type link struct{ from, to origins }

// restrict notes the columns that a condition narrows: any, or only those of one side of a join.
func (r *resolver) restrict(condition *expr, s *scope, side shape) {
	allowed := map[*reading]bool{}
	for o := range side.origins() {
		allowed[o.reading] = true
	}
	within := func(o origins) origins {
		maps.DeleteFunc(o, func(o origin, _ struct{}) bool { return side != nil && !allowed[o.reading] })
		return o
	}
	for o := range within(r.narrowed(condition, s)) {
		o.filter()
	}
	for parts := []*expr{condition}; len(parts) > 0; parts = parts[1:] {
		switch e := parts[0]; {
		case e.kind == andExpr:
			parts = append(parts, e.args...)
		case e.kind == equalExpr && len(e.args) == 2:
			a, b := e.args[0], e.args[1]
			s.links = append(s.links, link{r.copies(a, s, true), within(r.copies(b, s, false))}, link{r.copies(b, s, true), within(r.copies(a, s, false))})
		}
	}
}

// narrowed returns the columns that every row which passes has been compared with a fixed value by.
func (r *resolver) narrowed(e *expr, s *scope) origins {
	all := origins{}
	switch e.kind {
	case andExpr:
		for _, arg := range e.args {
			all.add(r.narrowed(arg, s))
		}
	case orExpr:
		for i, arg := range e.args {
			one := r.narrowed(arg, s)
			if i == 0 {
				all = one
			}
			maps.DeleteFunc(all, func(o origin, _ struct{}) bool { _, both := one[o]; return !both })
		}
	case equalExpr, rangeExpr:
		if e.countColumns() == 1 {
			for _, arg := range e.args {
				all.add(r.copies(arg, s, false))
			}
		}
	}
	return all
}

// copies returns the columns that an expression merely names or casts: in its own query, or in outer ones too.
func (r *resolver) copies(e *expr, s *scope, outerToo bool) origins {
	for e.kind == castExpr && len(e.args) > 0 {
		e = e.args[0]
	}
	if e.kind != columnExpr {
		return nil
	}
	if !outerToo {
		if len(e.path) > 1 && !slices.ContainsFunc(s.members, func(m member) bool { return r.names(e, m) > 0 }) {
			return nil
		}
		s = &scope{members: s.members, results: s.results}
	}
	return r.column(e, s).copies
}

// countColumns leaves out those of subqueries.
func (e *expr) countColumns() (n int) {
	if e.kind == columnExpr {
		return 1
	}
	for _, arg := range e.args {
		n += arg.countColumns()
	}
	return n
}

func (o origin) isFiltered() bool { return !o.unlikely && slices.Contains(o.filtered, o.column) }

// filter says whether it has changed anything.
func (o origin) filter() bool {
	if o.shared || o.unlikely || o.isFiltered() {
		return false
	}
	o.filtered = append(o.filtered, o.column)
	return true
}

func (r *resolver) followLinks(s *scope) {
	for changed := true; changed && r.spend(len(s.links)); {
		changed = false
		for _, l := range s.links {
			if slices.ContainsFunc(slices.Collect(maps.Keys(l.from)), origin.isFiltered) {
				for o := range l.to {
					changed = o.filter() || changed
				}
			}
		}
	}
}
