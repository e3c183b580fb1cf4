package sqltext

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/flow/task"
)

// noteDated finds FROM t WHERE day = :date. A scheduler takes it as proof that no other date is read, so it knows only that plain form.
func (r *resolver) noteDated(q *query) {
	one := r.readings[q.from]
	if one == nil || len(q.from.columns) > 0 {
		return
	}
	for parts := []*expr{q.where}; len(parts) > 0; parts = parts[1:] {
		switch e := parts[0]; {
		case e.kind == andExpr:
			parts = append(parts, e.args...)
		case e.kind == equalExpr && len(e.args) == 2 && e.query == nil:
			for i, c := range e.args {
				if c.kind != columnExpr || !r.isDate(e.args[1-i]) {
					continue
				}
				isOwn := len(c.path) == 1 || len(c.path) == 2 && (c.path[0] == q.from.alias || q.from.alias == "" && c.path[0] == one.table.Name)
				if name := strings.ToLower(c.path[len(c.path)-1]); isOwn && !slices.Contains(one.dated, name) {
					one.dated = append(one.dated, name)
				}
			}
		}
	}
}

// isDate knows the cast that the parser was given in place of :date.
func (r *resolver) isDate(e *expr) bool {
	return e.kind == castExpr && !slices.ContainsFunc(e.args, func(arg *expr) bool { return arg.kind != otherExpr || len(arg.args) > 0 }) && e.query == nil && e.at >= 0 && e.at < len(r.tokens) &&
		r.tokens[e.at].kind == parameter && r.tokens[e.at].text == ":"+task.DateValue
}
