package sqltext

import (
	"slices"
	"strings"
)

// item returns the columns that one entry of a select list makes.
func (r *resolver) item(it item, s *scope) shape {
	e := it.value
	if e.kind == starExpr {
		all := r.star(e, s)
		r.touch(all.origins())
		r.lintStar(e, all)
		if !e.spreads {
			return all
		}
	}
	var f found
	if e.kind == columnExpr {
		f = r.column(e, s)
		r.touch(f.from)
	} else {
		f.from = r.value(e, s)
	}
	one := slot{name: it.name, from: f.from, copied: len(f.copies) == len(f.from), doubtful: e.spreads}
	several := slot{kind: mixedColumns, from: f.from}
	switch {
	case !e.spreads:
		return shape{one}
	case it.name == "":
		return shape{several}
	}
	return shape{one, several}
}

func (r *resolver) lintStar(e *expr, all shape) {
	if e.at != nowhere || slices.ContainsFunc(all, func(s slot) bool { return s.kind == tableColumns }) && !e.implied {
		r.lint(e.at, "select_star", "the query takes all columns, whichever they are", "name the columns that are needed")
	}
}

// value returns the origins of an expression, and notes that they are touched.
func (r *resolver) value(e *expr, s *scope) origins {
	from := origins{}
	r.gather(from, e, s)
	return from
}

func (r *resolver) valueOfAll(all []*expr, s *scope) origins { return r.value(combined(all...), s) }

func (r *resolver) gather(into origins, e *expr, s *scope) {
	if !r.spend(1) {
		return
	}
	switch e.kind {
	case columnExpr, perhapsColumnExpr:
		into.add(r.touch(r.column(e, s).from))
	case starExpr:
		into.add(r.touch(r.star(e, s).origins()))
		return
	case lambdaExpr:
		s = &scope{outer: s, parameters: e.path, all: s.all}
	}
	for _, arg := range e.args {
		r.gather(into, arg, s)
	}
	if e.query != nil {
		if result := r.query(e.query, s, e.kind == existsExpr); e.kind != existsExpr {
			into.add(result.origins())
		}
	}
}

func (r *resolver) touch(from origins) origins {
	r.spend(len(from))
	for o := range from {
		o.touched[o.column] = true
	}
	return from
}

// star returns the columns that one stands for.
func (r *resolver) star(e *expr, s *scope) shape {
	r.valueOfAll(e.args, s)
	all := s.all
	if len(e.path) > 0 {
		all = nil
		for level := s; level != nil && all == nil; level = level.outer {
			for _, m := range level.members {
				if r.names(e, m) == len(e.path) {
					all = append(all, m.shape...)
				}
			}
		}
		if all == nil { // it is the fields of a struct
			all = shape{{kind: mixedColumns, from: r.column(e, s).from}}
		}
	}
	if !r.spend(all.weight()) {
		return nil
	}
	if !e.altered {
		return all
	}
	all = slices.DeleteFunc(all.thinned(), func(s slot) bool { return slices.Contains(e.without, s.name) })
	for _, it := range e.gains {
		all = append(all, r.item(it, s)...)
	}
	return all
}

// names returns how many parts at the start of a dotted name are a member's own name.
func (r *resolver) names(e *expr, m member) int {
	r.spend(1)
	same := func(a, b string) bool { return a == b || r.id == MySQL && strings.EqualFold(a, b) }
	switch path := e.path; {
	case m.name == "":
	case len(path) > 3 && path[1] == m.schema && path[2] == m.name && path[0] != m.name && path[0] != m.schema:
		r.table(e.at, path[:3])
	case len(path) > 1 && m.schema != "" && same(path[0], m.schema) && same(path[1], m.name) && (len(path) > 2 || e.kind == starExpr):
		r.markSchema(e.at, path)
		return 2
	case r.id == MySQL && len(path) > 1 && (len(path) > 2 || e.kind == starExpr):
		if same(path[1], m.name) { // the schema is the connection's own
			return 2
		}
	case same(path[0], m.name):
		return 1
	}
	return 0
}

// rowFunctions can be called on a whole row as if they were its columns, as in PostgreSQL's t.to_json.
const rowFunctions patterns = `to_json to_jsonb row_to_json concat quote_literal quote_nullable record_out record_send hstore any_value
	array_agg json_agg* jsonb_agg* json_build_* jsonb_build_* first_value last_value lag lead`

// column returns all that a dotted name may stand for: a column, a field of one, or a whole row.
func (r *resolver) column(e *expr, s *scope) (f found) {
	path, seenOnly := e.path, e.kind == perhapsColumnExpr
	qualified := false
	for level := s; level != nil && !f.certain && !slices.Contains(level.parameters, path[0]); level = level.outer {
		for _, m := range level.members {
			n := r.names(e, m)
			switch {
			case n == 0:
			case n < len(path):
				qualified = true
				r.look(&f, m.shape, path[n])
				if r.id == Postgres && rowFunctions.has(path[n]) {
					f.take(m.shape.origins(), false)
				}
			case r.rowsAreValues:
				f.take(m.shape.origins(), false)
			}
			if r.id == DuckDB && len(path) == 2 && path[0] == m.schema && path[1] == m.name {
				f.take(m.shape.origins(), false)
			}
		}
		if len(path) > 1 && r.id == DuckDB && path[0] == "alias" { // alias.total is the item total
			level.results.thinned().look(&f, path[1], true)
		}
		if len(path) > 1 && r.id != DuckDB {
			if qualified && r.id == Postgres {
				break
			}
			continue
		}
		r.lookBare(&f, level, path[0], seenOnly || qualified || len(path) > 1 && r.namesOuter(e, level.outer))
	}
	if len(path) > 1 && !qualified { // a field is not its column
		f.copies = nil
	}
	r.spend(len(f.from))
	return f
}

func (r *resolver) namesOuter(e *expr, level *scope) bool {
	for ; level != nil; level = level.outer {
		if slices.ContainsFunc(level.members, func(m member) bool { return r.names(e, m) > 0 }) {
			return true
		}
	}
	return false
}

// lookBare adds the columns of any member, and the results, that may have a name.
func (r *resolver) lookBare(f *found, level *scope, name string, seenOnly bool) {
	certain := f.certain
	if r.spend(len(level.results)) && !certain {
		level.results.look(f, name, true)
		f.certain = false // an outer table's column may still win
	}
	for _, m := range level.members {
		if !seenOnly {
			r.look(f, m.shape, name)
		} else if r.spend(len(m.shape)) && !certain {
			m.shape.look(f, name, true)
			f.certain = false
		}
	}
}

// look is shape.look, with DuckDB's way of calling the second of two columns named id, id_1.
func (r *resolver) look(f *found, s shape, name string) {
	if !r.spend(len(s)) {
		return
	}
	s.look(f, name, false)
	stem, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_")
	if numbered && r.id == DuckDB && len(stem)+1 < len(name) && (s.mayRepeat(stem) || strings.ContainsAny(stem, "0123456789") && len(s) > 1) {
		var twin found
		r.look(&twin, s, stem)
		f.take(twin.from, false)
	}
}
