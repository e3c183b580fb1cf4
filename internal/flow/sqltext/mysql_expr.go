package sqltext

import (
	"fmt"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
)

// exprs returns the outermost expressions inside a node.
func (m mysqlTree) exprs(n ast.Node) []*expr {
	v := &mysqlVisitor{mysqlTree: m, root: n}
	n.Accept(v)
	return v.found
}

type mysqlVisitor struct {
	mysqlTree
	root  ast.Node
	found []*expr
}

func (v *mysqlVisitor) Leave(n ast.Node) (ast.Node, bool) { return n, true }

func (v *mysqlVisitor) Enter(n ast.Node) (_ ast.Node, skipChildren bool) {
	if n == v.root {
		return n, false
	}
	switch n := n.(type) {
	case ast.ExprNode:
		v.found = append(v.found, v.expr(n))
	case *ast.ColumnName:
		v.found = append(v.found, v.column(n, v.root))
	case *ast.PartitionByClause:
		v.found = append(v.found, keys(v.exprs(n))...)
	case *ast.ByItem, *ast.WhenClause, *ast.OrderByClause, *ast.WindowSpec, *ast.FrameClause, *ast.FrameBound:
		return n, false
	default:
		v.refuseUnknown(v.at(v.root), mysqlKind(n))
	}
	return n, true
}

func mysqlKind(n ast.Node) string {
	return "an expression of the kind " + strings.TrimPrefix(fmt.Sprintf("%T", n), "*ast.")
}

func (m mysqlTree) at(n ast.Node) int { return m.tokenAt(n.OriginTextPosition()) }

func (m mysqlTree) column(n *ast.ColumnName, in ast.Node) *expr {
	path, at := m.dotted(n.Schema.O, n.Table.O, n.Name.L)
	if at == nowhere {
		at = m.at(in)
	}
	if n.Name.L == "" {
		path = append(path, "")
		m.refuseSyntax(at)
	}
	return column(at, path...)
}

func (m mysqlTree) expr(n ast.ExprNode) *expr {
	e := &expr{at: m.at(n)}
	switch n := n.(type) {
	case *ast.ColumnNameExpr:
		return m.column(n.Name, n)
	case *ast.ParenthesesExpr:
		return m.expr(n.Expr)
	case *ast.SubqueryExpr:
		e.query, e.scalar = m.query(n), true
		return e
	case *ast.ExistsSubqueryExpr:
		e.kind, e.query = existsExpr, m.query(n.Sel)
		return e
	case *ast.BinaryOperationExpr:
		e.kind = map[opcode.Op]exprKind{
			opcode.LogicAnd: andExpr, opcode.LogicOr: orExpr, opcode.EQ: equalExpr, opcode.NullEQ: equalExpr,
			opcode.LT: rangeExpr, opcode.LE: rangeExpr, opcode.GT: rangeExpr, opcode.GE: rangeExpr,
		}[n.Op]
	case *ast.BetweenExpr:
		e.kind = map[bool]exprKind{false: rangeExpr}[n.Not]
	case *ast.PatternInExpr:
		e.kind = map[bool]exprKind{false: rangeExpr}[n.Not]
	case *ast.FuncCastExpr:
		e.kind = castExpr
	case *ast.FuncCallExpr:
		m.checkCall(e.at, n.FnName.L)
		if path, at := m.dotted(n.Schema.O, n.FnName.O); len(path) > 1 {
			if m.ownSchemas.has(path[0]) {
				m.table(at, path)
			}
			m.lintOwnFunction(at, strings.Join(path, "."))
		}
	case ast.ValueExpr, *ast.AggregateFuncExpr, *ast.WindowFuncExpr, *ast.CaseExpr, *ast.CompareSubqueryExpr, *ast.IsNullExpr, *ast.IsTruthExpr,
		*ast.PatternLikeOrIlikeExpr, *ast.PatternRegexpExpr, *ast.PositionExpr, *ast.RowExpr, *ast.UnaryOperationExpr, *ast.MatchAgainst,
		*ast.SetCollationExpr, *ast.TrimDirectionExpr, *ast.TimeUnitExpr, *ast.GetFormatSelectorExpr:
	default:
		m.refuseUnknown(e.at, mysqlKind(n))
		return e
	}
	e.args = m.exprs(n)
	switch n := n.(type) {
	case *ast.BinaryOperationExpr:
		e.equates = n.Op == opcode.EQ || n.Op == opcode.NullEQ || n.Op == opcode.NE
	case *ast.PatternInExpr:
		e.equates = true
	case *ast.PositionExpr:
		e.position = n.N
	case *ast.IsNullExpr:
		keys(e.args)
	case *ast.AggregateFuncExpr:
		if strings.EqualFold(n.F, "count") {
			keys(e.args)
		}
	case *ast.WindowFuncExpr:
		if strings.EqualFold(n.Name, "count") {
			keys(e.args[:min(len(n.Args), len(e.args))])
		}
	}
	return e
}
