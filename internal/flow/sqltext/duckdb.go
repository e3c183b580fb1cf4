package sqltext

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/connect/duck"
)

var duckDB = dialect{
	id: DuckDB, title: "DuckDB", parse: parseDuckDB, quote: `"`, schema: "main",
	dateMark: "(CAST($n AS DATE))", textMark: "(CAST($n AS VARCHAR))", rowsAreValues: true,
	// DuckDB takes the first of two parts for a catalogue if it can.
	ownSchemas:     "information_schema pg_catalog system temp memory tieout_file",
	ownTables:      "duckdb_* sqlite_* pragma_*",
	tableFunctions: "unnest range generate_series repeat repeat_row json_each json_tree",
	barredFunctions: `nextval currval setval setseed sleep_ms write_log getenv getvariable current_setting
		json_serialize_plan pg_get_viewdef pg_get_constraintdef get_block_size`,
}

type duckTree struct{ *parsing }

func parseDuckDB(p *parsing) *query {
	serialized, err := duck.Serialize(p.spell(p.asSent))
	if err != nil {
		mend := "split the query into simpler ones"
		if errors.Is(err, errors.ErrUnsupported) {
			mend = "build tieout with CGO_ENABLED=1 and a C compiler"
		}
		p.refuse(0, "DuckDB's SQL cannot be parsed: "+err.Error(), mend)
		p.failure.Cause = err
		return nil
	}
	d, root := duckTree{p}, p.decode(serialized)
	if statements := root.nodes("statements"); len(statements) == 1 {
		return d.query(statements[0].node("node"))
	}
	d.refuseAnswer(root)
	return nil
}

func (d duckTree) refuseAnswer(root node) {
	at, message := nowhere, root.text("error_message")
	if offset, err := strconv.Atoi(root.text("position")); err == nil {
		at = d.tokenAt(offset)
	}
	switch pivot := max(d.find("pivot"), d.find("pivot_wider")); {
	case strings.HasPrefix(message, "syntax error at end"):
		d.refuseSyntax(len(d.tokens))
	case strings.HasPrefix(message, "Max expression depth"):
		d.refuseDepth()
	case d.is(at, "for", "update"), d.is(at, "for", "share"):
		d.refuseLock()
	case d.is(at, "into"):
		d.refuseStatement(at)
	case strings.HasPrefix(message, "syntax error"):
		d.refuseSyntax(at)
	case root.text("error_type") == "parser":
		d.refuse(at, "syntax error: "+message, "check it against the SQL of DuckDB")
	case pivot != nowhere:
		d.refuse(pivot, "the columns of this PIVOT depend on the data", "list its values, as in ON month IN (1, 2, 3)")
	default:
		d.refuseWrite()
	}
}

func (d duckTree) at(n node) int { return d.located(n, "query_location") }

func (n node) folded(key string) (names []string) {
	for _, value := range n.list(key) {
		name, _ := value.(string)
		names = append(names, lowerASCII(name))
	}
	return names
}

func (d duckTree) query(n node) *query {
	q := new(query)
	for _, entry := range n.node("cte_map").nodes("map") {
		value := entry.node("value")
		body := value.node("query_node")
		c := &common{name: lowerASCII(entry.text("key")), columns: value.folded("aliases"), body: d.query(body)}
		if body.text("type") == "RECURSIVE_CTE_NODE" {
			c.sight, c.body.branches[0].anchors = fromItself, c
			if len(value.list("key_targets")) > 0 {
				d.refuseUnknown(d.find("using", "key"), "USING KEY")
			}
		}
		q.with = append(q.with, c)
	}
	for _, modifier := range n.nodes("modifiers") {
		q.order = slices.Concat(q.order, keys(d.exprs(modifier["distinct_on_targets"])), d.positions(d.exprs(modifier["orders"])), d.exprs(modifier.rest("distinct_on_targets", "orders")...))
	}
	switch n.text("type") {
	case "SELECT_NODE":
		q.from = d.relation(n.node("from_table"))
		for _, value := range n.nodes("select_list") {
			q.items = append(q.items, d.item(value, q.from))
		}
		if where := n.node("where_clause"); where != nil {
			q.where = d.expr(where)
		}
	case "SET_OPERATION_NODE":
		q.byName = n.text("setop_type") == "UNION_BY_NAME"
		for _, child := range n.nodes("children") {
			q.branches = append(q.branches, d.query(child))
		}
	case "RECURSIVE_CTE_NODE":
		q.branches = []*query{d.query(n.node("left")), d.query(n.node("right"))}
	default:
		d.refuseWrite()
		return q
	}
	q.clauses = d.exprs(n.rest("cte_map", "modifiers", "from_table", "select_list", "where_clause", "children", "left", "right", "group_expressions")...)
	q.clauses = append(q.clauses, keys(d.exprs(n["group_expressions"]))...)
	return q
}

func (d duckTree) item(n node, from *relation) item {
	e := d.expr(n)
	it := item{lowerASCII(n.text("alias")), e}
	if it.name == "" && (e.kind == columnExpr || e.kind == perhapsColumnExpr) {
		it.name = e.path[len(e.path)-1]
	}
	if e.kind == starExpr && e.at == nowhere && from != nil {
		e.implied = from.kind != tableRelation
	}
	return it
}

func (d duckTree) relation(n node) *relation {
	rel := &relation{at: d.at(n), alias: lowerASCII(n.text("alias")), columns: n.folded("column_name_alias")}
	switch n.text("type") {
	case "EMPTY":
		return nil
	case "BASE_TABLE":
		if rel.path = n.node("qualified_name").folded("path"); len(rel.path) == 0 {
			rel.path = []string{""}
		}
		if d.is(rel.at+1, ":") { // the alias comes first
			rel.at += 2
		}
		rel.clauses = d.exprs(n.rest()...)
	case "SUBQUERY":
		rel.kind, rel.query, rel.lateral = queryRelation, d.query(n.node("subquery").node("node")), true
		rel.alias = cmp.Or(rel.alias, "unnamed_subquery")
		rel.clauses = d.exprs(n.rest("subquery")...)
	case "EXPRESSION_LIST":
		var rows [][]*expr
		for _, row := range n.list("values") {
			rows = append(rows, d.exprs(row))
		}
		rel.kind, rel.lateral = queryRelation, true
		rel.query = valuesQuery(rows, func(i int) string { return "col" + strconv.Itoa(i) })
	case "TABLE_FUNCTION":
		d.function(rel, n)
	case "JOIN":
		d.join(rel, n)
	case "PIVOT":
		d.pivot(rel, n)
	default:
		d.refuseUnknown(max(d.find("describe"), d.find("show"), d.find("summarize")), "DESCRIBE, SHOW, SUMMARIZE or the like")
	}
	return rel
}

// side is a relation that cannot be missing.
func (d duckTree) side(n node) *relation {
	return cmp.Or(d.relation(n), &relation{kind: queryRelation, query: new(query)})
}

func (d duckTree) function(rel *relation, n node) {
	call := n.node("function")
	path := call.node("qualified_name").folded("path")
	d.checkTableFunction(rel.at, path)
	name := strings.Join(path, ".")
	rel.kind, rel.alias, rel.args = functionRelation, cmp.Or(rel.alias, name), d.exprs(call.rest(), n.rest("function"))
	if slices.Contains([]string{"unnest", "range", "generate_series"}, name) && len(rel.columns) > 0 && n["with_ordinality"] == nil && (name != "unnest" || len(rel.args) == 1) {
		rel.made, rel.closed = []string{name}, true
	}
}

func (d duckTree) join(rel *relation, n node) {
	rel.kind, rel.left, rel.right = joinRelation, d.side(n.node("left")), d.side(n.node("right"))
	rel.at, rel.using, rel.natural = rel.right.at, n.folded("using_columns"), n.text("ref_type") == "NATURAL"
	kinds := map[string]joinKind{"INNER": innerJoin, "LEFT": leftJoin, "RIGHT": rightJoin, "FULL": fullJoin, "OUTER": fullJoin, "SEMI": semiJoin, "ANTI": semiJoin}
	kind, known := kinds[n.text("join_type")]
	if rel.join = kind; !known {
		d.refuseUnknown(rel.at, "a join of the kind "+n.text("join_type"))
	}
	if n.text("ref_type") == "POSITIONAL" || d.is(rel.right.at-2, "cross", "join") {
		rel.join = crossJoin
	}
	if n.text("ref_type") == "ASOF" && len(rel.using) > 0 {
		rel.nearest = rel.using[len(rel.using)-1]
	}
	if conditions := d.exprs(n.rest("left", "right")...); len(conditions) > 0 {
		rel.on = &expr{kind: andExpr, args: conditions}
	}
}

func (d duckTree) pivot(rel *relation, n node) {
	rel.alias = cmp.Or(rel.alias, "unnamed_pivot")
	rel.kind, rel.left, rel.kept = pivotRelation, d.side(n.node("source")), n.folded("groups")
	rel.made, rel.args = n.folded("unpivot_names"), d.exprs(n.rest("source", "pivots")...)
	unpivots := len(rel.made) > 0
	if !unpivots {
		rel.by = d.exprs(n["pivots"])
		return
	}
	rel.closed = true
	for _, pivot := range n.nodes("pivots") {
		rel.made = append(rel.made, pivot.folded("unpivot_names")...)
		rel.args = append(rel.args, d.exprs(pivot.rest()...)...)
		for _, name := range stringsIn(pivot["entries"]) { // here a string names a column
			rel.args = append(rel.args, column(rel.at, lowerASCII(name)))
		}
	}
}

func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case []any:
		for _, v := range value {
			all = append(all, stringsIn(v)...)
		}
	case map[string]any:
		if n := node(value); n.text("kind") == "STRING" && n.text("text") != "" {
			return []string{n.text("text")}
		}
		return stringsIn(node(value).rest())
	}
	return all
}
