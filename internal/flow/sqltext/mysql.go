package sqltext

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // literals, without the rest of TiDB
)

var mySQL = dialect{
	id: MySQL, title: "MySQL", parse: parseMySQL, quote: "`",
	// Text from a CAST would have a collation as strong as a column's, and could not be compared with one of another.
	dateMark: " CAST(? AS DATE)", textMark: " CONCAT(?)",
	ownSchemas: "information_schema performance_schema mysql sys",
	barredFunctions: `load_file sleep benchmark get_lock release_lock release_all_locks last_insert_id nextval lastval setval
		master_pos_wait master_gtid_wait source_pos_wait wait_for_executed_gtid_set sys_exec sys_eval spider_* keyring_*
		group_replication_* asynchronous_connection_* service_get_* service_release_locks version_tokens_* audit_*`,
}

type mysqlTree struct {
	*parsing
	// bare has, for each name that may be a table's with no schema, the tokens that are not yet taken for one.
	bare map[string][]int
	// selects are those that have been turned into queries.
	selects map[*ast.SelectStmt]bool
}

func parseMySQL(p *parsing) *query {
	text := p.spellMySQL()
	m := mysqlTree{parsing: p, bare: map[string][]int{}, selects: map[*ast.SelectStmt]bool{}}
	statements, err := parseStatements(text)
	switch {
	case err != nil:
		m.refuseError(text, err.Error())
		return nil
	case len(statements) != 1:
		p.refuseStatement(0)
		return nil
	}
	for at, t := range p.tokens {
		follows := slices.ContainsFunc([]string{"from", "join", "straight_join", "table", ",", "("}, func(w string) bool { return p.is(at-1, w) })
		if name := p.nameOf(t); name != "" && follows && !p.is(at+1, ".") {
			m.bare[name] = append(m.bare[name], at)
		}
	}
	m.checkOneWith()
	q := m.query(statements[0])
	m.checkNoneLost()
	return q
}

func parseStatements(text string) (statements []ast.StmtNode, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the parser cannot take it, as happens with a number of more than 81 digits")
		}
	}()
	statements, _, err = parser.New().ParseSQL(text)
	return statements, err
}

// dotted returns the parts of a name that were given, and its token if it has more than one.
func (m mysqlTree) dotted(parts ...string) (path []string, at int) {
	path, at = slices.DeleteFunc(parts, func(s string) bool { return s == "" }), nowhere
	if len(path) > 1 {
		number, tagged := strings.CutPrefix(path[0], "#")
		if n, err := strconv.Atoi(number); tagged && err == nil && 0 <= n && n < len(m.tokens) {
			path[0], at = m.nameOf(m.tokens[n]), n
		}
	}
	return path, at
}

func lowered(names []ast.CIStr) (all []string) {
	for _, name := range names {
		all = append(all, name.L)
	}
	return all
}

func (m mysqlTree) query(n ast.Node) *query {
	switch n := n.(type) {
	case *ast.SelectStmt:
		return m.selection(n)
	case *ast.SubqueryExpr:
		return m.query(n.Query)
	case *ast.SetOprStmt:
		return &query{with: m.with(n.With), branches: []*query{m.query(n.SelectList)}, order: m.order(n.OrderBy)}
	case *ast.SetOprSelectList:
		q := new(query)
		for _, branch := range n.Selects {
			q.branches = append(q.branches, m.query(branch))
		}
		// MySQL 8 lets such a WITH reach the other branches, and forgets one that is outside the brackets.
		if n.With != nil || slices.ContainsFunc(q.branches, func(b *query) bool { return b.with != nil }) {
			m.refuse(m.find("(", "with")+1, "servers disagree on where a WITH in one branch of a set operation applies", "move it before the first branch")
		}
		q.order = m.order(n.OrderBy)
		return q
	}
	m.refuseWrite()
	return new(query)
}

func (m mysqlTree) with(n *ast.WithClause) (all []*common) {
	if n == nil {
		return nil
	}
	for _, entry := range n.CTEs {
		c := &common{name: entry.Name.O, columns: lowered(entry.ColNameList), body: m.query(entry.Query)}
		if n.IsRecursive {
			c.sight = fromAllOfWith
		}
		all = append(all, c)
	}
	return all
}

func (m mysqlTree) order(n *ast.OrderByClause) []*expr {
	if n == nil {
		return nil
	}
	return m.exprs(n)
}

func (m mysqlTree) selection(n *ast.SelectStmt) *query {
	if n.SelectIntoOpt != nil {
		m.refuseStatement(m.find("into"))
	}
	if n.LockInfo != nil && n.LockInfo.LockType != ast.SelectLockNone {
		m.refuseLock()
	}
	q := &query{with: m.with(n.With)}
	if n.Kind == ast.SelectStmtKindValues {
		var rows [][]*expr
		for _, row := range n.Lists {
			rows = append(rows, m.expr(row).args)
		}
		q.items = valuesQuery(rows, func(i int) string { return "column_" + strconv.Itoa(i) }).items
	} else if m.selects[n] = true; n.Fields != nil {
		for _, field := range n.Fields.Fields {
			q.items = append(q.items, m.item(field))
		}
	}
	if n.From != nil {
		q.from = m.relation(n.From.TableRefs)
	}
	if n.Where != nil {
		q.where = m.expr(n.Where)
	}
	if n.GroupBy != nil {
		q.clauses = keys(m.exprs(n.GroupBy))
	}
	if n.Having != nil {
		q.clauses = append(q.clauses, m.exprs(n.Having)...)
	}
	for i := range n.WindowSpecs {
		q.clauses = append(q.clauses, m.exprs(&n.WindowSpecs[i])...)
	}
	q.order = m.order(n.OrderBy)
	return q
}

func (m mysqlTree) item(n *ast.SelectField) item {
	if star := n.WildCard; star != nil {
		path, _ := m.dotted(star.Schema.O, star.Table.O, "*")
		return item{value: &expr{kind: starExpr, at: m.tokenAt(n.Offset), path: path[:len(path)-1]}}
	}
	it := item{n.AsName.L, m.expr(n.Expr)}
	if _, bare := n.Expr.(*ast.ColumnNameExpr); bare && it.name == "" {
		it.name = it.value.path[len(it.value.path)-1]
	}
	if it.name == jsonTableName {
		it.name, it.value.spreads = "", true
	}
	// The server drops the spaces before a name.
	it.name = strings.TrimLeftFunc(it.name, func(r rune) bool { return r <= ' ' })
	return it
}

func (m mysqlTree) relation(n ast.ResultSetNode) *relation {
	switch n := n.(type) {
	case *ast.TableSource:
		rel := m.relation(n.Source)
		rel.alias, rel.lateral, rel.columns = n.AsName.O, n.Lateral, lowered(n.ColumnNames)
		return rel
	case *ast.TableName:
		path, at := m.dotted(n.Schema.O, n.Name.O)
		if free := m.bare[n.Name.O]; len(path) == 1 && len(free) > 0 {
			at, m.bare[n.Name.O] = free[0], free[1:]
		}
		if n.AsOf != nil || n.TableSample != nil || n.Name.O == "" {
			m.refuseSyntax(at + 1)
		}
		return &relation{at: at, path: path}
	case *ast.Join:
		if n.Right == nil {
			return m.relation(n.Left)
		}
		return m.join(n)
	}
	return &relation{kind: queryRelation, at: nowhere, query: m.query(n)}
}

func (m mysqlTree) join(n *ast.Join) *relation {
	rel := joined(m.relation(n.Left), m.relation(n.Right))
	rel.natural, rel.mirrored = n.NaturalJoin, n.Tp == ast.RightJoin && isLateral(n.Left)
	rel.join = map[ast.JoinType]joinKind{ast.LeftJoin: leftJoin, ast.RightJoin: rightJoin}[n.Tp]
	for _, name := range n.Using {
		rel.using = append(rel.using, name.Name.L)
	}
	if n.On != nil {
		rel.on = m.expr(n.On.Expr)
	} else if m.is(rel.at-2, "cross", "join") {
		rel.join = crossJoin
	}
	return rel
}

func isLateral(n ast.ResultSetNode) bool {
	switch n := n.(type) {
	case *ast.TableSource:
		return n.Lateral
	case *ast.Join:
		return n.Right == nil && isLateral(n.Left)
	}
	return false
}
