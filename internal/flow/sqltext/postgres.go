package sqltext

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

var postgres = dialect{
	id: Postgres, title: "PostgreSQL", parse: parsePostgres, quote: `"`, schema: "public",
	dateMark: "(CAST($n AS date))", textMark: "(CAST($n AS text))", rowsAreValues: true,
	ownSchemas: "information_schema pg_catalog pg_toast* pg_temp*",
	ownTables: `pg_stat* pg_class pg_attribute pg_namespace pg_tables pg_views pg_proc pg_type pg_index* pg_settings pg_locks
		pg_roles pg_user pg_authid pg_shadow pg_database pg_largeobject*`,
	tableFunctions: `unnest generate_series generate_subscripts string_to_table regexp_matches regexp_split_to_table
		json_each json_each_text json_array_elements json_array_elements_text json_object_keys json_to_record json_to_recordset
		jsonb_each jsonb_each_text jsonb_array_elements jsonb_array_elements_text jsonb_object_keys jsonb_to_record jsonb_to_recordset
		json_populate_record json_populate_recordset jsonb_populate_record jsonb_populate_recordset jsonb_path_query`,
	barredFunctions: `query_to_xml* table_to_xml* schema_to_xml* database_to_xml* cursor_to_xml* ts_stat ts_rewrite
		dblink* crosstab* connectby xpath_table xslt_process postgres_fdw_* get_raw_page bt_page_* pgrowlocks pgstattuple*
		lo_import lo_export lo_get lo_put lo_open lo_close lo_creat* lo_unlink lo_from_bytea lo_truncate* lo_lseek* loread lowrite
		nextval setval currval lastval setseed set_config current_setting brin_summarize_* brin_desummarize_* gin_clean_pending_list
		http http_get http_post http_put http_patch http_delete http_head binary_upgrade_*
		pg_read_* pg_ls_* pg_stat_* pg_file_* pg_logdir_ls pg_show_* pg_hba_* pg_ident_* pg_config pg_cursor pg_get_* pg_current_logfile
		pg_sleep* pg_advisory_* pg_try_advisory_* pg_notify pg_cancel_backend pg_terminate_backend pg_reload_conf pg_rotate_logfile*
		pg_logical_* pg_replication_* pg_create_* pg_copy_* pg_drop_* pg_sync_* pg_backup_* pg_start_backup pg_stop_backup pg_switch_wal
		pg_wal_* pg_promote pg_log_* pg_import_* pg_export_* pg_restore_* pg_clear_* pg_prewarm pg_nextoid pg_background_*`,
}

type postgresTree struct{ *parsing }

func parsePostgres(p *parsing) *query {
	text := p.spell(p.asSent)
	serialized, character, err := serializePostgres(text)
	if errors.Is(err, errors.ErrUnsupported) {
		p.refuse(0, "this program was built without PostgreSQL's parser", "build tieout with CGO_ENABLED=1 and a C compiler")
		p.failure.Cause = err
		return nil
	}
	if err != nil {
		switch at := p.tokenAt(len(string([]rune(text)[:max(character-1, 0)]))); {
		case strings.HasPrefix(err.Error(), "syntax error at end"):
			p.refuseSyntax(len(p.tokens))
		case strings.HasPrefix(err.Error(), "memory exhausted"):
			p.refuseDepth()
		case strings.HasPrefix(err.Error(), "syntax error"):
			p.refuseSyntax(at)
		default:
			p.refuse(at, "syntax error: "+err.Error(), "check it against the SQL of PostgreSQL")
		}
		return nil
	}
	statements := p.decode([]byte(serialized)).nodes("stmts")
	if len(statements) != 1 {
		p.refuseStatement(0)
		return nil
	}
	return postgresTree{p}.statement(statements[0].node("stmt"))
}

func (g postgresTree) at(n node) int { return g.located(n, "location") }

// unwrapped returns the type and fields of a node that is written as {"Type": {fields}}, and else no type.
func (n node) unwrapped() (string, node) {
	for kind := range n {
		if len(n) == 1 && kind != lowerASCII(kind[:1])+kind[1:] {
			return kind, n.node(kind)
		}
	}
	return "", n
}

// words returns the names in a list of nodes, and leaves out its stars and subscripts.
func (n node) words(key string) (names []string) {
	for _, part := range n.nodes(key) {
		if name := part.node("String"); name != nil {
			names = append(names, name.text("sval"))
		}
	}
	return names
}

func (g postgresTree) statement(n node) *query {
	if n.node("SelectStmt") == nil {
		g.refuseWrite()
	}
	return g.query(n.node("SelectStmt"))
}

func (g postgresTree) query(n node) *query {
	q := new(query)
	if into := n.node("intoClause"); into != nil {
		g.refuseStatement(g.find("into"))
	}
	if n["lockingClause"] != nil {
		g.refuseLock()
	}
	for _, entry := range n.node("withClause").nodes("ctes") {
		entry = entry.node("CommonTableExpr")
		c := &common{name: entry.text("ctename"), columns: entry.words("aliascolnames"), body: g.statement(entry.node("ctequery"))}
		if n.node("withClause").flag("recursive") {
			c.sight = fromAllOfWith
		}
		for _, added := range []struct{ clause, list, name string }{
			{"search_clause", "search_col_list", "search_seq_column"},
			{"cycle_clause", "cycle_col_list", "cycle_mark_column"},
			{"cycle_clause", "cycle_col_list", "cycle_path_column"},
		} {
			if clause := entry.node(added.clause); clause != nil {
				c.gains = append(c.gains, gain{clause.text(added.name), clause.words(added.list)})
			}
		}
		q.with = append(q.with, c)
	}
	if n["larg"] != nil {
		q.branches = []*query{g.query(n.node("larg")), g.query(n.node("rarg"))}
	}
	var rows [][]*expr
	for _, row := range n.list("valuesLists") {
		rows = append(rows, g.exprs(row))
	}
	q.items = valuesQuery(rows, func(i int) string { return "column" + strconv.Itoa(i+1) }).items
	for _, target := range n.nodes("targetList") {
		target = target.node("ResTarget")
		q.items = append(q.items, item{cmp.Or(target.text("name"), postgresName(target.node("val"))), g.expr(target.node("val"))})
	}
	for _, from := range n.nodes("fromClause") {
		q.from = joined(q.from, g.relation(from))
	}
	if where := n.node("whereClause"); where != nil {
		q.where = g.expr(where)
	}
	q.order = append(g.positions(g.exprs(n["sortClause"])), keys(g.exprs(n["distinctClause"]))...)
	q.clauses = g.exprs(n.rest("withClause", "larg", "rarg", "valuesLists", "targetList", "fromClause", "whereClause", "sortClause", "distinctClause", "groupClause")...)
	q.clauses = append(q.clauses, keys(g.exprs(n["groupClause"]))...)
	return q
}

// postgresName is the name that a column gets with no AS, in the cases where that is plain.
func postgresName(n node) string {
	kind, n := n.unwrapped()
	var names []string
	switch kind {
	case "ColumnRef":
		names = n.words("fields")
	case "FuncCall":
		names = n.words("funcname")
	case "TypeCast":
		return postgresName(n.node("arg"))
	}
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

func (g postgresTree) relation(n node) *relation {
	kind, n := n.unwrapped()
	alias := n.node("alias")
	rel := &relation{at: g.at(n), alias: alias.text("aliasname"), columns: alias.words("colnames")}
	switch kind {
	case "RangeVar":
		rel.path = slices.DeleteFunc([]string{n.text("catalogname"), n.text("schemaname"), n.text("relname")}, func(s string) bool { return s == "" })
	case "RangeTableSample":
		rel = g.relation(n.node("relation"))
		rel.clauses = g.exprs(n.rest("relation")...)
	case "RangeSubselect":
		rel.kind, rel.query, rel.lateral = queryRelation, g.statement(n.node("subquery")), n.flag("lateral")
	case "RangeFunction":
		g.functions(rel, n)
	case "JsonTable", "RangeTableFunc":
		rel.kind, rel.args = functionRelation, g.exprs(n.rest()...)
		rel.alias = cmp.Or(rel.alias, map[string]string{"JsonTable": "json_table", "RangeTableFunc": "xmltable"}[kind])
	case "JoinExpr":
		g.join(rel, n)
	default:
		rel.kind = functionRelation
		g.refuseUnknown(rel.at, "a "+kind+" in a FROM")
	}
	return rel
}

func (g postgresTree) functions(rel *relation, n node) {
	rel.kind, rel.args = functionRelation, g.exprs(n.rest()...)
	for _, entry := range n.nodes("functions") {
		call := entry.node("List").nodes("items")[0]
		kind, fields := call.unwrapped()
		name := postgresName(call)
		if rel.at = g.at(fields); kind != "FuncCall" {
			g.refuseUnknown(rel.at, "an expression in place of a table")
		}
		g.checkTableFunction(rel.at, fields.words("funcname"))
		if name == "generate_series" && len(rel.columns) > 0 && len(n.list("functions")) == 1 && !n.flag("ordinality") {
			rel.made, rel.closed = []string{name}, true
		}
		rel.alias = cmp.Or(rel.alias, name)
	}
}

func (g postgresTree) join(rel *relation, n node) {
	rel.kind, rel.left, rel.right = joinRelation, g.relation(n.node("larg")), g.relation(n.node("rarg"))
	rel.at, rel.using, rel.natural = rel.right.at, n.words("usingClause"), n.flag("isNatural")
	rel.usingAlias = n.node("join_using_alias").text("aliasname")
	rel.join = map[string]joinKind{"JOIN_LEFT": leftJoin, "JOIN_RIGHT": rightJoin, "JOIN_FULL": fullJoin}[n.text("jointype")]
	if on := n.node("quals"); on != nil {
		rel.on = g.expr(on)
	} else if !rel.natural && len(rel.using) == 0 {
		rel.join = crossJoin
	}
}
