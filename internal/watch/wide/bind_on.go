package wide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// sides reports whether an expression reads a source's own columns, and whether it reads others.
func (b *binder) sides(j *join, e *expr.Expr) (own, other bool) {
	e.Walk(func(e *expr.Expr) {
		if e.Op == expr.Field {
			owned := b.owns(j, e.Qualifier, e.Name)
			own, other = own || owned, other || !owned
		}
	})
	return own, other
}

func field(j *join, name string, like *expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.Field, Qualifier: j.name, Name: name, Start: like.Start, End: like.End}
}

// on works out a join's key.
func (b *binder) on(j *join) {
	before := len(b.faults)
	if slices.ContainsFunc(j.on, func(f formula) bool { return f.e.Op != expr.Field && f.e.Op != expr.Const }) {
		b.onConditions(j)
	} else {
		b.onColumns(j)
	}
	b.onNamespace(j)
	if j.query != nil && len(b.faults) == before && (len(j.ownKey) == 0 || slices.ContainsFunc(j.ownKey, func(t *term) bool { return !t.isPlain() })) {
		b.fail(j.on[0], 0, "a query is joined by its own plain columns, so that the database can search them", "compute the value in the query, and name it with as")
	}
	if len(b.faults) == before && j.query == nil {
		b.findDirect(j)
	}
}

// onColumns reads the short form: a child's columns for the root's key, or the wide row's for a lookup's key.
func (b *binder) onColumns(j *join) {
	keyed := j
	if j.role == child {
		keyed = b.joins[0]
	}
	key := keyed.schema.KeyColumns()
	if len(key) != len(j.on) {
		b.fail(j.on[0], 0, fmt.Sprintf("on lists %d of the columns that join %s, and the key of %s has %d", len(j.on), j.name, keyed.name, len(key)),
			"list one for each, or write equalities, as in on: code = policy.status")
		return
	}
	for i, f := range j.on {
		if j.role == child {
			b.pair(j, f, f.e, field(keyed, key[i].Name, f.e))
		} else {
			b.pair(j, f, field(keyed, key[i].Name, f.e), f.e)
		}
	}
}

func (b *binder) onConditions(j *join) {
	before, constants := len(b.faults), 0
	for _, f := range j.on {
		if !b.knowsNames(j, f) {
			continue
		}
		own, other := b.sides(j, f.e)
		mine, theirs := b.equality(j, f.e)
		switch {
		case f.e.Op == expr.Eq && f.e.Args[0].String() == f.e.Args[1].String():
			b.fail(f, f.e.Start, "this compares a column with itself", fmt.Sprintf("name the table of one, as in %s.%s", b.joins[0].name, f.e.Args[1]))
		case mine != nil && (other || j.query != nil && mine.Op == expr.Field):
			b.pair(j, f, mine, theirs)
		case !other:
			if j.filters = append(j.filters, b.condition(f, b.own(j))); mine != nil {
				constants++
			}
		case !own:
			j.guards = append(j.guards, b.condition(f, b.wide(rootOnly)))
		default:
			b.fail(f, f.e.Start, fmt.Sprintf("%s can be joined only by equalities, each with its own columns on one side", j.name),
				"write one such as policy_id = policy.id, and test the rest under columns: or quality:")
		}
	}
	if len(b.faults) > before || len(j.ownKey) > 0 || j.role == lookup && constants == len(j.on) {
		return
	}
	b.fail(j.on[0], 0, fmt.Sprintf("nothing here joins %s to another table", j.name),
		fmt.Sprintf("a bare name is a column of %s, so name the other table, as in %s.%s", j.name, b.joins[0].name, b.joins[0].read[b.joins[0].identity-1].Name))
}

// knowsNames reports the bare names that are columns of neither a source nor the root.
func (b *binder) knowsNames(j *join, f formula) bool {
	top, known := b.joins[0], true
	f.e.Walk(func(e *expr.Expr) {
		if e.Op == expr.Field && e.Qualifier == "" && !b.owns(j, "", e.Name) && !b.owns(top, "", e.Name) {
			mend := lacks(j.name, "column", e.Name, slices.Concat(j.offers(), top.offers())).Mend
			b.fail(f, e.Start, fmt.Sprintf("neither %s nor %s has a column %s", j.name, top.name, fault.Quote(e.Name)), mend)
			known = false
		}
	})
	return known
}

// equality returns the sides of one that has only a source's columns on one side, and none of them on the other.
func (b *binder) equality(j *join, e *expr.Expr) (mine, theirs *expr.Expr) {
	for i := 0; e.Op == expr.Eq && i < 2; i++ {
		own, other := b.sides(j, e.Args[i])
		if both, _ := b.sides(j, e.Args[1-i]); own && !other && !both {
			return e.Args[i], e.Args[1-i]
		}
	}
	return nil, nil
}

// pair adds a part to a join's key. Text that meets a number or a time is compared as that.
func (b *binder) pair(j *join, f formula, mine, theirs *expr.Expr) {
	f.name = "the key of " + j.name
	own, outer := b.term(f.with(mine), b.own(j), column.Type{}), b.term(f.with(theirs), b.wide(rootOnly), column.Type{})
	x, y := collationOf(own.column), collationOf(outer.column)
	if x != y && x != byBytes && y != byBytes {
		b.fail(f, f.e.Start, fmt.Sprintf("%s (%s) can never equal %s (%s)", fault.Shorten(mine.String(), 80), own.column.Kind, fault.Shorten(theirs.String(), 80), outer.column.Kind),
			"check the columns, or cast one")
	}
	j.ownKey, j.outerKey, j.collations = append(j.ownKey, own), append(j.outerKey, outer), append(j.collations, max(x, y))
}

// onNamespace keeps a join within a shard's namespace, where shards use the same keys.
func (b *binder) onNamespace(j *join) {
	top := b.joins[0]
	both := top.schema.Namespaced && j.schema.Namespaced && j.query == nil
	switch {
	case j.namespace == "same" && !both:
		b.failAt(j.source, fmt.Sprintf("%s and %s are not both copied from tables that have a namespace", top.name, j.name), "remove namespace:")
	case !both || j.namespace == "any" || j.namespace == "" && change.Find(b.columnsRead(j), namespaceColumn) >= 0:
	case j.namespace == "" && !b.namespacesAgree(top, j):
		b.failAt(j.source, fmt.Sprintf("the namespaces of %s and %s are made in different ways, so they may never be equal", top.name, j.name),
			"write namespace: same if they are, or namespace: any; or join parts of their "+namespaceColumn+" in on:")
	default:
		b.pair(j, j.on[0], field(j, namespaceColumn, j.on[0].e), field(top, namespaceColumn, j.on[0].e))
	}
}

// columnsRead returns those of its own that a join's key is made from.
func (b *binder) columnsRead(j *join) (columns []change.Column) {
	for _, t := range j.ownKey {
		for _, slot := range t.reads {
			columns = append(columns, j.read[slot])
		}
	}
	return columns
}

func (b *binder) namespacesAgree(x, y *join) bool {
	if x.table == y.table || !b.watch.IsCaptured(x.table) || !b.watch.IsCaptured(y.table) {
		return true
	}
	template := b.watch.Capture.Table(x.table).Namespace
	return template == b.watch.Capture.Table(y.table).Namespace && !strings.Contains(template, "{table}")
}

// findDirect puts a key that is the root's identity in the order of that.
func (b *binder) findDirect(j *join) {
	top := b.joins[0]
	if len(j.outerKey) != top.identity {
		return
	}
	var own, outer []*term
	var collations []collation
	for i, slot := range top.slots[:top.identity] {
		at := slices.IndexFunc(j.outerKey, func(t *term) bool { return t.isPlain() && t.e.Slot == slot })
		if at < 0 || j.collations[at] != collationOf(top.read[i]) {
			return
		}
		own, outer, collations = append(own, j.ownKey[at]), append(outer, j.outerKey[at]), append(collations, j.collations[at])
	}
	j.ownKey, j.outerKey, j.collations, j.direct = own, outer, collations, true
}

// arrange orders the joins so that each comes after those that its key reads.
func (b *binder) arrange() {
	for waiting := slices.Clone(b.joins[1:]); len(waiting) > 0; {
		at := slices.IndexFunc(waiting, func(j *join) bool {
			return !slices.ContainsFunc(slices.Concat(j.guards, j.outerKey), func(t *term) bool {
				return slices.ContainsFunc(t.reads, func(slot int) bool { return slices.Contains(waiting, b.filler[slot]) })
			})
		})
		if at < 0 {
			b.failAt(waiting[0].source, "the join of "+waiting[0].name+" rests on a circle of joins", "join one of them to "+b.joins[0].name)
			return
		}
		b.order = append(b.order, waiting[at])
		waiting = slices.Delete(waiting, at, at+1)
	}
}
