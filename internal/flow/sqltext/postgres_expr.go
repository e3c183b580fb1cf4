package sqltext

import (
	"slices"
	"strings"
)

// plainPostgresNodes do nothing but combine what is in them.
const plainPostgresNodes patterns = `a_const a_arrayexpr a_indices a_star string integer float boolean bitstring paramref typename
	caseexpr casewhen coalesceexpr minmaxexpr nulltest booleantest rowexpr collateclause namedargexpr sqlvaluefunction
	groupingset groupingfunc windowdef restarget columndef rangetablefunccol xmlexpr xmlserialize json*`

// exprs returns the outermost expressions in some fields.
func (g postgresTree) exprs(values ...any) (all []*expr) {
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			all = append(all, g.exprs(value...)...)
		case map[string]any:
			switch kind, n := node(value).unwrapped(); {
			case n["relname"] != nil, n["fromClause"] != nil:
				g.refuseUnknown(g.at(n), "a query or a table where none is expected")
			case kind == "", kind == "List", kind == "SortBy":
				all = append(append(all, keys(g.exprs(n["partitionClause"]))...), g.exprs(n.rest("partitionClause")...)...)
			default:
				all = append(all, g.expr(value))
			}
		}
	}
	return all
}

func (g postgresTree) expr(n node) *expr {
	kind, n := n.unwrapped()
	e := &expr{at: g.at(n)}
	keyed := map[string]string{"WindowDef": "partitionClause", "NullTest": "arg", "GroupingSet": "content", "GroupingFunc": "args"}[kind]
	switch kind {
	case "ColumnRef":
		e.kind, e.path = columnExpr, n.words("fields")
		if len(e.path) < len(n.list("fields")) {
			e.kind = starExpr
		}
		g.checkFields(e.at, e.path[min(1, len(e.path)):])
		if len(e.path) > 3 || len(e.path) == 3 && e.kind == starExpr {
			g.table(e.at, e.path[:3])
		}
		return e
	case "A_Indirection":
		e.args = g.exprs(n.rest()...)
		e.at = e.args[0].at
		e.spreads = slices.ContainsFunc(n.nodes("indirection"), func(part node) bool { return part["A_Star"] != nil })
		g.checkFields(e.at, n.words("indirection"))
		return e
	case "SubLink":
		e.query = g.statement(n.node("subselect"))
		e.kind = map[string]exprKind{"EXISTS_SUBLINK": existsExpr, "ANY_SUBLINK": rangeExpr}[n.text("subLinkType")]
		e.scalar, e.equates = n.text("subLinkType") == "EXPR_SUBLINK", e.kind == rangeExpr && (n["operName"] == nil || slices.Equal(n.words("operName"), []string{"="}))
	case "JsonArrayQueryConstructor":
		e.query = g.statement(n.node("query"))
	case "FuncCall":
		path := n.words("funcname")
		g.checkCall(e.at, path[len(path)-1])
		if strings.TrimPrefix(strings.Join(path, "."), "pg_catalog.") == "count" {
			keyed = "args"
		}
		if len(path) > 1 && path[0] != "pg_catalog" {
			g.lintOwnFunction(e.at, strings.Join(path, "."))
		}
	case "TypeCast":
		e.kind = castExpr
	case "BoolExpr":
		e.kind = map[string]exprKind{"AND_EXPR": andExpr, "OR_EXPR": orExpr}[n.text("boolop")]
	case "A_Expr":
		e.kind = comparison(strings.Join(n.words("name"), "."))
		e.equates = patterns("= <>").has(strings.Join(n.words("name"), ".")) && patterns("aexpr_op aexpr_in aexpr_distinct aexpr_not_distinct").has(n.text("kind"))
		if n.text("kind") == "AEXPR_DISTINCT" || n.text("kind") == "AEXPR_NULLIF" {
			e.kind = otherExpr
		}
	default:
		if !plainPostgresNodes.has(kind) {
			g.refuseUnknown(e.at, "an expression of the kind "+kind)
		}
	}
	e.args = append(keys(g.exprs(n[keyed])), g.exprs(n.rest("subselect", "query", "name", "funcname", keyed)...)...)
	return e
}

// checkFields is for x.f, which calls the function f if x has no such field.
func (g postgresTree) checkFields(at int, fields []string) {
	for _, field := range fields {
		g.checkCall(at, field)
	}
}
