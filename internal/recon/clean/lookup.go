package clean

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// lookup is a run of rules, each of which needs one key to equal a constant.
// A row meets only the rules of its own key's branch, still in their order.
type lookup struct {
	key      *expr.Expr
	texts    map[string]int32
	short    shortTexts // those of texts that fit in a word
	numbers  map[column.Int128]int32
	branches []branch
}

// branch is what becomes of the rows with one value of the key: constants
// to store if that is all that its rules do, and otherwise the rules.
type branch struct {
	stores []store
	ops    []*op
}

type store struct {
	slot  int
	value column.Value
}

// fewestBranches is the size at which a lookup beats testing each rule.
const fewestBranches = 4

// test is a part of a rule's condition that needs key to be one of values.
type test struct {
	key    *expr.Expr
	name   string
	values []column.Value
	whole  bool // there is no more to the condition
}

// foldLookups replaces runs of rules by lookups.
func foldLookups(ops []*op) (folded []*op) {
	tests := make([][]test, len(ops))
	for i, o := range ops {
		tests[i] = testsOf(o)
	}
	for i := 0; i < len(ops); {
		var best *lookup
		length := 1
		for _, t := range tests[i] {
			l, n := buildLookup(t, ops[i:], tests[i:])
			if best == nil || len(l.branches) > len(best.branches) {
				best, length = l, n
			}
		}
		if run := ops[i : i+length]; best != nil && length > 1 && len(best.branches) >= fewestBranches {
			best.short = newShortTexts(best.texts)
			folded = append(folded, group(&op{kind: opLookup, lookup: best}, run))
		} else {
			folded = append(folded, run...)
		}
		i += length
	}
	return folded
}

// testsOf returns the tests that a rule could be looked up by. A row that fails
// one must be left untouched by the rule, and draw no failure from it.
func testsOf(o *op) (tests []test) {
	if o.kind != opRule || o.reshapes || o.rule.When == nil || o.rule.Kind == plan.Keep {
		return nil
	}
	parts := []*expr.Expr{o.rule.When}
	if parts[0].Op == expr.And {
		parts = parts[0].Args
	}
	const mostParts = 4 // each is tried against the whole run
	for _, part := range parts[:min(len(parts), mostParts)] {
		if part.CanFail() {
			break
		}
		if t, ok := testOf(part); ok {
			t.whole = len(parts) == 1
			tests = append(tests, t)
		}
	}
	return tests
}

func testOf(e *expr.Expr) (t test, ok bool) {
	args := e.Args
	switch {
	case e.Op == expr.Or:
		for i, arg := range args {
			one, ok := testOf(arg)
			if !ok || i > 0 && one.name != t.name {
				return t, false
			}
			t.key, t.name, t.values = one.key, one.name, append(t.values, one.values...)
		}
		return t, true
	case e.Op == expr.Eq && args[0].Op == expr.Const:
		args = []*expr.Expr{args[1], args[0]}
	case e.Op != expr.Eq && e.Op != expr.In:
		return t, false
	}
	t.key, t.name = args[0], args[0].String()
	for _, arg := range args[1:] {
		if common, ok := expr.Common(t.key.Type, arg.Type); !ok || common != t.key.Type {
			return t, false
		}
		if arg = expr.Widen(arg, t.key.Type); arg.Op != expr.Const {
			return t, false
		}
		if !arg.Value.Null {
			t.values = append(t.values, arg.Value)
		}
	}
	return t, true
}

// buildLookup takes as many of ops as test the same key, and says how many.
func buildLookup(first test, ops []*op, tests [][]test) (*lookup, int) {
	l := &lookup{key: first.key, texts: map[string]int32{}, numbers: map[column.Int128]int32{}}
	keyFields := row.Fields(plan.Left, l.key)
	keyFields = append(keyFields, row.Fields(plan.Right, l.key)...)
	var run []test
	allConstant, renames := true, true
	for i, o := range ops {
		at := slices.IndexFunc(tests[i], func(t test) bool { return t.name == first.name })
		if at < 0 {
			break
		}
		constant := tests[i][at].whole && storesConstants(o)
		changesKey := writes(o, keyFields)
		rename := constant && changesKey && l.key.Op == expr.Field && o.rule.Kind == plan.Set
		if i > 0 && renames && !rename {
			break
		}
		run, allConstant, renames = append(run, tests[i][at]), allConstant && constant, renames && rename
		if changesKey && !renames {
			break // later rules would test another value than the one looked up
		}
	}
	switch {
	case renames:
		l.addRenames(ops, run)
	case allConstant:
		l.addEach(ops, run, (*branch).addStores)
	default:
		l.addEach(ops, run, func(b *branch, o *op) {
			if !slices.Contains(b.ops[max(0, len(b.ops)-1):], o) { // a list may name a value twice
				b.ops = append(b.ops, o)
			}
		})
	}
	return l, len(run)
}

func storesConstants(o *op) bool {
	if o.kind != opRule || o.rule.Kind != plan.Gate {
		return o.kind == opRule && o.rule.Kind == plan.Set && o.rule.Value.Op == expr.Const
	}
	return !slices.ContainsFunc(o.body, func(inner *op) bool { return !storesConstants(inner) || inner.rule.When != nil })
}

func writes(o *op, slots []int) bool {
	return o.kind == opRule && o.rule.Kind == plan.Set && slices.Contains(slots, o.rule.Slot) ||
		slices.ContainsFunc(o.body, func(inner *op) bool { return writes(inner, slots) })
}

func (l *lookup) addEach(ops []*op, run []test, add func(*branch, *op)) {
	for i, t := range run {
		for _, v := range t.values {
			add(l.branchFor(v), ops[i])
		}
	}
}

func (b *branch) addStores(o *op) {
	for _, inner := range o.body {
		b.addStores(inner)
	}
	if o.rule.Kind == plan.Set {
		b.stores = slices.DeleteFunc(b.stores, func(s store) bool { return s.slot == o.rule.Slot })
		b.stores = append(b.stores, store{o.rule.Slot, stored(o.rule.Value)})
	}
}

// addRenames handles rules that set the key itself, so that one may feed the
// next. Going backwards, the table always says where the later rules lead.
func (l *lookup) addRenames(ops []*op, run []test) {
	for i, t := range slices.Backward(run) {
		end := stored(ops[i].rule.Value)
		if next, ok := l.find(end); ok {
			end = l.branches[next].stores[0].value
		}
		for _, v := range t.values {
			l.branchFor(v).stores = []store{{l.key.Slot, end}}
		}
	}
}

func (l *lookup) find(v column.Value) (i int32, ok bool) {
	switch {
	case v.Null:
	case l.key.Type.Kind == column.Text:
		i, ok = l.texts[v.Text]
	default:
		i, ok = l.numbers[v.Number]
	}
	return i, ok
}

func (l *lookup) branchFor(v column.Value) *branch {
	i, ok := l.find(v)
	if !ok {
		i = int32(len(l.branches))
		l.branches = append(l.branches, branch{})
		if l.key.Type.Kind == column.Text {
			l.texts[v.Text] = i
		} else {
			l.numbers[v.Number] = i
		}
	}
	return &l.branches[i]
}
