package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

const defaultMaxSteps, largestSubset = 10_000_000, 32

var shapes = map[string][2]bool{"one-to-one": {}, "many-to-one": {Left: true}, "one-to-many": {Right: true}, "many-to-many": {true, true}}

// readShape reads the settings of a group pass, and reports whether its shape is known.
func (l *loader) readShape(pass *Pass, m *settings) bool {
	if n := m.get("shape"); n != nil {
		shape := l.choice(n, "shape", "one-to-one", "many-to-one", "one-to-many", "many-to-many")
		if pass.Many = shapes[shape]; shape == "" {
			return false
		}
	}
	pass.MaxSteps = l.count(m.get("max_steps"), "max_steps", 1, math.MaxInt64/4, defaultMaxSteps)
	for _, key := range []string{"subset", "group_by", "max_steps"} {
		if n := m.get(key); !absent(n) && (!pass.IsGrouped() || key == "subset" && pass.Many[Left] == pass.Many[Right]) {
			l.fail(l.place(n), key+" does not apply to a pass of this shape", "write "+l.shapeAdvice())
			return false
		}
	}
	if n := m.get("subset"); n != nil {
		pass.Subset = &Subset{Most: int(l.count(n, "subset", 1, largestSubset, 1)), Side: slices.Index(pass.Many[:], true)}
		l.refuseKeys(m, "a pass with subset", "agree")
		if !pass.Capped {
			pass.MaxCandidates = mostCandidates
		}
	}
	for _, item := range l.filledList(m.get("group_by"), "group_by", maxFields, "name a field that the rows of a group share") {
		l.readGroupBy(pass, item)
	}
	return true
}

func (l *loader) shapeAdvice() string {
	return fmt.Sprintf("shape: many-to-one to group the rows of %s, or shape: one-to-many to group those of %s", l.sides[Left].side.Name, l.sides[Right].side.Name)
}

func (l *loader) readGroupBy(pass *Pass, n *node) {
	text := l.text(n, "an entry of group_by")
	parsed, err := expr.Parse(text)
	if text == "" || !l.report(n, err) {
		return
	}
	scope := &pairScope{loader: l}
	e, errs := expr.Check(parsed, scope)
	if !l.report(n, errs...) || scope.unsure {
		return
	}
	side, ok := soleSide(e)
	if !ok || !pass.Many[side] {
		l.failIn(n, 0, "group_by takes a value of a side whose rows this pass groups", "name a field of that side, or change the shape")
		return
	}
	pass.GroupBy[side] = append(pass.GroupBy[side], e)
}

func soleSide(e *expr.Expr) (side int, ok bool) {
	switch reads(e) {
	case readsLeft:
		return Left, true
	case readsRight:
		return Right, true
	}
	return 0, false
}

// groupScope is a pairScope in which the sides that form groups can be summed.
type groupScope struct {
	*pairScope
	pass *Pass
}

// Total gives each sum of a pass a column, after the fields of its side.
func (g *groupScope) Total(of *expr.Expr) (*expr.Expr, *expr.Error) {
	index, ok := soleSide(of)
	side := g.sides[index].side
	switch {
	case !ok || hasSum(of):
		return nil, &expr.Error{Problem: "sum(…) adds up a value of one side's rows", Mend: "write sum(side.field), and compare that with the other side"}
	case !g.pass.IsGrouped():
		return nil, &expr.Error{Problem: "sum(…) adds up a group, and this pass pairs one row with one", Mend: "give it " + g.shapeAdvice()}
	case !g.pass.Many[index]:
		return nil, &expr.Error{
			Problem: fmt.Sprintf("this pass takes the rows of %s one at a time, so they cannot be summed", side.Name),
			Mend:    "write " + g.shapeAdvice() + ", or shape: many-to-many for both",
		}
	}
	totals := &g.pass.Totals[index]
	at := slices.IndexFunc(*totals, func(t Total) bool { return fingerprint(t.Of) == fingerprint(of) })
	if at < 0 {
		at, *totals = len(*totals), append(*totals, Total{of, len(side.Fields) + len(side.Totals)})
		side.Totals = append(side.Totals, of.Type)
	}
	return expr.FieldRef("", "sum", index, (*totals)[at].Slot, of.Type), nil
}

func hasSum(e *expr.Expr) bool { return e.Summed() != nil || slices.ContainsFunc(e.Args, hasSum) }

// checkGroups makes sure that what a condition reads beside a sum is the same on all the rows of a group.
func (l *loader) checkGroups(pass *Pass) {
	shared := map[string]bool{}
	for _, c := range pass.Where {
		if c.Kind == Equality && !c.Summed {
			shared[fingerprint(bare(c.Operands[Left]))], shared[fingerprint(bare(c.Operands[Right]))] = true, true
		}
	}
	for _, e := range slices.Concat(pass.GroupBy[Left], pass.GroupBy[Right]) {
		shared[fingerprint(e)] = true
	}
	for _, s := range l.sides {
		if c := s.side.Currency; c != nil && len(c.Args) == 1 {
			shared[fingerprint(c.Args[0])] = true
		}
	}
	var varying func(e *expr.Expr) *expr.Expr
	varying = func(e *expr.Expr) (field *expr.Expr) {
		switch {
		case e.Summed() != nil || shared[fingerprint(e)]:
			return nil
		case e.Op == expr.Field && pass.Many[e.Side]:
			return e
		}
		for i := 0; field == nil && i < len(e.Args); i++ {
			field = varying(e.Args[i])
		}
		return field
	}
	sound := true
	for _, c := range slices.Concat(pass.Where, pass.Agree) {
		if !c.Summed {
			continue
		}
		if field := varying(c.Expr); field != nil {
			sound = false
			l.fail(c.Place, fmt.Sprintf("%s may differ among the rows of a group, so it cannot stand beside a sum, in %s", field, excerpt(c.Text)),
				"put it inside the sum(…), or list it under group_by:")
		}
	}
	if sound && pass.Subset != nil {
		l.guideSubsets(pass)
	}
	for side, s := range l.sides {
		if pass.Subset == nil && pass.Many[side] && pass.GroupBy[side] == nil && firstEquality(pass) == nil {
			l.warn(pass.Place, fmt.Sprintf("the pass %s takes all the rows of %s as one group", fault.Quote(pass.Name), s.side.Name),
				"add an equality or group_by: to say which rows belong together, or subset: N to try any few")
		}
	}
}

// must is for expressions whose types are known to fit.
func must(e *expr.Expr, err *expr.Error) *expr.Expr {
	if err != nil {
		panic("plan: " + err.Error())
	}
	return e
}

func widens(e *expr.Expr) bool {
	return e.Op == expr.Cast && e.Type.IsNumber() && e.Args[0].Type.IsNumber() && e.Type.Scale >= e.Args[0].Type.Scale
}

// bare drops what changes only a number's sign or its decimal places.
func bare(e *expr.Expr) *expr.Expr {
	for e.Op == expr.Neg || widens(e) {
		e = e.Args[0]
	}
	return e
}

// keepToOneCurrency has a group pair within its currency, unless the pass sums
// only other things than the amounts, as it does when it converts them.
func (l *loader) keepToOneCurrency(pass *Pass, amounts [2]signs) {
	left, right := l.sides[Left].side, l.sides[Right].side
	if !pass.IsGrouped() || left.Currency == nil || right.Currency == nil || l.errors.count > 0 {
		return
	}
	sums := slices.DeleteFunc(slices.Concat(pass.Where, pass.Agree), func(c *Condition) bool { return !c.Summed || c.Kind == Filter })
	if len(sums) == 0 || slices.ContainsFunc(sums, func(c *Condition) bool { return amountSigns(c.Expr, amounts) != 0 }) {
		pass.Where = append(pass.Where, sameCurrency(pass, left.Currency, right.Currency))
	}
}

func sameCurrency(pass *Pass, left, right *expr.Expr) *Condition {
	return &Condition{
		Origin: Origin{Text: "the currencies are the same", Place: pass.Place}, Implied: true,
		Kind: Equality, NullsEqual: true, Expr: must(expr.Build(expr.NotDistinct, left, right)),
		Operands: [2]*expr.Expr{left, right}, Shown: [2][]*expr.Expr{{left}, {right}},
	}
}
