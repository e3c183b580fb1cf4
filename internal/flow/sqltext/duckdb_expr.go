package sqltext

import (
	"slices"
	"strings"
)

// exprs returns the outermost expressions in some fields.
func (d duckTree) exprs(values ...any) (all []*expr) {
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			all = append(all, d.exprs(value...)...)
		case map[string]any:
			switch n := node(value); {
			case n["class"] != nil:
				all = append(all, d.expr(n))
			case n["cte_map"] != nil, n["table_name"] != nil, n["function"] != nil, strings.HasSuffix(n.text("type"), "_NODE"):
				d.refuseUnknown(d.at(n), "a query or a table where none is expected")
			default:
				all = append(all, d.exprs(n.rest()...)...)
			}
		}
	}
	return all
}

// bareFunctions are called with no brackets, and so are parsed as columns.
const bareFunctions patterns = "current_date current_time current_timestamp localtime localtimestamp current_user session_user current_schema"

func (d duckTree) expr(n node) *expr {
	e := &expr{at: d.at(n)}
	switch class := n.text("class"); class {
	case "COLUMN_REF":
		if e.kind, e.path = columnExpr, n.folded("column_names"); len(e.path) == 0 {
			d.refuseSyntax(e.at)
			e.kind = otherExpr
		} else if bareFunctions.has(e.path[0]) {
			e.kind = perhapsColumnExpr
		}
		return e
	case "STAR":
		d.star(e, n)
		return e
	case "POSITIONAL_REFERENCE":
		return combined(&expr{kind: starExpr, at: e.at})
	case "SUBQUERY":
		e.query = d.query(n.node("subquery").node("node"))
		e.kind = map[string]exprKind{"EXISTS": existsExpr, "ANY": rangeExpr}[n.text("subquery_type")]
		e.scalar, e.equates = n.text("subquery_type") == "SCALAR", e.kind == rangeExpr && duckEqualities.has(n.text("comparison_type"))
	case "LAMBDA":
		if n.text("syntax_type") == "LAMBDA_KEYWORD" { // x -> y may also be a field of JSON
			e.kind, e.path, e.args = lambdaExpr, d.expr(n.node("lhs")).columnNames(), d.exprs(n.rest("lhs")...)
			e.spreads = slices.ContainsFunc(e.args, (*expr).spreadsOut)
			return e
		}
	case "FUNCTION", "WINDOW":
		d.call(e, n)
	case "CAST":
		e.kind = castExpr
	case "COMPARISON", "BETWEEN", "CONJUNCTION", "OPERATOR":
		e.kind, e.equates = duckComparisons(n.text("type")), duckEqualities.has(n.text("type"))
	case "CONSTANT", "PARAMETER", "CASE", "COLLATE", "TYPE":
	default:
		d.refuseUnknown(e.at, "an expression of the kind "+class)
	}
	keyed := []string{"partitions"}
	if duckKeyTests.has(n.text("type")) || lowerASCII(n.text("function_name")) == "count" {
		keyed = append(keyed, "children", "arguments")
	}
	for _, field := range keyed {
		e.args = append(e.args, keys(d.exprs(n[field]))...)
	}
	e.args = append(e.args, d.exprs(n.rest(append(keyed, "subquery")...)...)...)
	e.spreads = e.spreads || slices.ContainsFunc(e.args, (*expr).spreadsOut)
	return e
}

const (
	duckEqualities patterns = "compare_equal compare_notequal compare_distinct_from compare_not_distinct_from compare_in compare_not_in"
	duckKeyTests   patterns = "operator_is_null operator_is_not_null grouping_function"
)

func duckComparisons(kind string) exprKind {
	switch kind {
	case "CONJUNCTION_AND":
		return andExpr
	case "CONJUNCTION_OR":
		return orExpr
	case "COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM":
		return equalExpr
	case "COMPARE_LESSTHAN", "COMPARE_GREATERTHAN", "COMPARE_LESSTHANOREQUALTO", "COMPARE_GREATERTHANOREQUALTO", "COMPARE_IN", "COMPARE_BETWEEN":
		return rangeExpr
	}
	return otherExpr
}

func (e *expr) spreadsOut() bool { return e.spreads || e.kind == starExpr }

func (e *expr) columnNames() []string {
	names := slices.Clone(e.path)
	for _, arg := range e.args {
		names = append(names, arg.columnNames()...)
	}
	return names
}

func (d duckTree) call(e *expr, n node) {
	name := lowerASCII(n.text("function_name"))
	d.checkCall(e.at, name)
	e.spreads = name == "unnest" || name == "unlist" // of a struct, it makes a column of each field
	// In phone.upper(), what looks like a schema is the first argument.
	if path := n.node("qualified_name").folded("path"); len(path) > 1 {
		receiver := column(e.at, path[:len(path)-1]...)
		if path[0] == "main" || path[0] == "pg_catalog" {
			receiver.kind = perhapsColumnExpr
		}
		e.args = append(e.args, receiver)
	}
}

func (d duckTree) star(e *expr, n node) {
	e.kind, e.spreads, e.without = starExpr, n.flag("columns"), n.folded("exclude_list")
	if name := lowerASCII(n.text("relation_name")); name != "" {
		e.path = []string{name}
	}
	for _, entry := range n.nodes("replace_list") {
		name := lowerASCII(entry.text("key"))
		e.without, e.gains = append(e.without, name), append(e.gains, item{name, d.expr(entry.node("value"))})
	}
	for _, entry := range n.nodes("rename_list") {
		old := column(e.at, append(slices.Clone(e.path), lowerASCII(entry.node("key").text("column")))...)
		e.gains = append(e.gains, item{lowerASCII(entry.text("value")), old})
	}
	e.altered, e.args = len(n.rest()) > 0, d.exprs(n.rest("replace_list")...)
}
