package sqltext

// query is what every dialect's SELECT, VALUES or set operation becomes. It keeps only what bears on
// tables and columns. Its names are folded, so that equal ones are the same string.
type query struct {
	with []*common
	// anchors is the recursive table that this is the first branch of, if its name is still a table's here.
	anchors *common
	// branches are those of a set operation, which has no items or from. They pair their columns by position, or else byName.
	branches []*query
	byName   bool

	items []item
	from  *relation
	where *expr
	// order has the expressions in which a result's name wins over a table's column, and clauses all the rest.
	order, clauses []*expr
}

// common is a table defined in WITH.
type common struct {
	name    string
	columns []string
	body    *query
	sight   sight
	// gains are the columns that SEARCH and CYCLE add.
	gains []gain
}

// gain is a column that is made of others.
type gain struct {
	name string
	of   []string
}

// sight says from where a common table can be named, beyond what follows it.
type sight uint8

const (
	fromBelow sight = iota
	fromItself
	fromAllOfWith
)

// item is one entry of a select list. Its name is "" if the engine makes one up.
type item struct {
	name  string
	value *expr
}

type relationKind uint8

const (
	tableRelation relationKind = iota
	queryRelation
	functionRelation
	joinRelation
	pivotRelation
)

// relation is anything in a FROM.
type relation struct {
	kind  relationKind
	at    int
	alias string
	// columns rename its first ones.
	columns []string

	// path is a table's dotted name.
	path []string
	// query is lateral if it sees the relations before it.
	query   *query
	lateral bool
	// args make a function's or a pivot's values. clauses are read, but make none.
	args, clauses []*expr
	// made are the columns that it is known to make of its args. It is closed if it makes no others.
	made   []string
	closed bool

	// left is also what is pivoted.
	left, right *relation
	join        joinKind
	on          *expr
	using       []string
	natural     bool
	// nearest is the one of using that an ASOF join compares by order.
	nearest string
	// usingAlias is a name for the columns in using. mirrored says that the left side may see the right.
	usingAlias string
	mirrored   bool
	// by are what a pivot's columns are named after. kept are the only others, if it says.
	by   []*expr
	kept []string
}

type joinKind uint8

const (
	innerJoin joinKind = iota
	// crossJoin is meant to pair every row with every other.
	crossJoin
	leftJoin
	rightJoin
	fullJoin
	// semiJoin gives only the left side's columns.
	semiJoin
)

type exprKind uint8

const (
	// otherExpr has a value made of its args and its query.
	otherExpr exprKind = iota
	columnExpr
	// perhapsColumnExpr is a name that means something else, unless a subquery is seen to have such a column.
	perhapsColumnExpr
	// starExpr is all columns of the relation in path, or of all.
	starExpr
	existsExpr
	// lambdaExpr has its parameters in path.
	lambdaExpr
	castExpr
	andExpr
	orExpr
	equalExpr
	// rangeExpr is any other comparison that narrows its first argument.
	rangeExpr
)

type expr struct {
	kind  exprKind
	at    int
	path  []string
	args  []*expr
	query *query
	// key says that it is only grouped by, counted or tested for null, and equates that it only tests its operands for equality.
	key, equates bool
	// scalar says that it is its query's one value.
	scalar bool
	// position is that of the result's column which it stands for in an ORDER BY, from 1.
	position int
	// spreads says that in a select list it may be several columns.
	spreads bool
	// implied says that a star is only how the parser spells something else.
	implied bool
	// A star that is altered loses the columns in without, and gains others.
	altered bool
	without []string
	gains   []item
}

func combined(args ...*expr) *expr { return &expr{at: nowhere, args: args} }

func column(at int, path ...string) *expr { return &expr{kind: columnExpr, at: at, path: path} }

// valuesQuery makes one row of many, with all of a column's values in each item.
func valuesQuery(rows [][]*expr, name func(position int) string) *query {
	q := new(query)
	for _, row := range rows {
		for i, value := range row {
			if i == len(q.items) {
				q.items = append(q.items, item{name(i), combined()})
			}
			all := q.items[i].value
			all.args, all.spreads = append(all.args, value), all.spreads || value.spreads || value.kind == starExpr
		}
	}
	return q
}

// joined is two relations with a comma between them. The first may be nil.
func joined(left, right *relation) *relation {
	if left == nil {
		return right
	}
	return &relation{kind: joinRelation, at: right.at, left: left, right: right}
}

func comparison(operator string) exprKind {
	switch operator {
	case "=", "<=>":
		return equalExpr
	case "<", ">", "<=", ">=", "BETWEEN", "BETWEEN SYMMETRIC":
		return rangeExpr
	}
	return otherExpr
}
