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

// listColumns works out the output. Its key is the root's, which is put first where it is not listed.
func (b *binder) listColumns() {
	listed := b.columns
	if len(listed) == 0 {
		listed = []formula{{all: true, e: &expr.Expr{}}}
	}
	for _, f := range listed {
		if f.all {
			b.addAll(f)
		} else {
			b.add(f)
		}
	}
	top := b.joins[0]
	key := top.slots[top.identity-len(top.schema.Key) : top.identity]
	place := func(slot int) int { return slices.IndexFunc(b.outputs, func(o named) bool { return o.slot == slot }) }
	listedCount := len(b.outputs)
	for _, slot := range key {
		if name := b.slots[slot].Name; place(slot) < 0 {
			if b.taken(name) {
				b.failAt(top.source, fmt.Sprintf("the wide table needs the key of %s, and its name %s is taken", top.name, fault.Quote(name)),
					fmt.Sprintf("list %s.%s under another name", top.name, name))
				continue
			}
			b.add(formula{name: name, e: field(top, name, &expr.Expr{})})
		}
	}
	b.outputs = slices.Concat(b.outputs[listedCount:], b.outputs[:listedCount])
	s := change.Schema{Table: b.table.name, Columns: b.columnsOf(b.outputs), Namespaced: top.schema.Namespaced}
	for _, slot := range key {
		s.Key = append(s.Key, place(slot))
	}
	b.output = change.NewSchema(s)
}

func (b *binder) taken(name string) bool {
	return slices.ContainsFunc(b.outputs, func(o named) bool { return strings.EqualFold(o.name, name) })
}

func (b *binder) add(f formula) {
	t := b.term(f, b.wide(rootFirst), column.Type{})
	if f.name == "" && f.e.Op == expr.Field && t.isPlain() {
		if f.name = t.column.Name; b.filler[t.e.Slot] != b.joins[0] && b.filler[t.e.Slot] != nil {
			j := b.filler[t.e.Slot]
			if at := slices.IndexFunc(j.results, func(r named) bool { return r.slot == t.e.Slot }); at >= 0 {
				f.name = j.results[at].name
			}
			f.name = j.name + "_" + f.name
		}
	}
	// Nobody chose a name that * gives, so one that is taken is no mistake.
	for n, name := 2, f.name; f.all && b.taken(f.name); n++ {
		f.name = fmt.Sprintf("%s_%d", name, n)
	}
	switch {
	case f.name == "" && t.column.Kind == "":
	case f.name == "":
		b.fail(f, f.e.Start, "this column has no name", "add as NAME after it")
	case b.taken(f.name):
		b.fail(f, f.e.Start, "the wide table has two columns called "+fault.Quote(f.name), "list them under columns: with different names")
	default:
		b.outputs = append(b.outputs, b.name(nil, t, f.name))
	}
}

// addAll leaves out the columns by which a lookup is joined, which the wide row has already.
func (b *binder) addAll(f formula) {
	joins := b.joins
	if f.e.Qualifier != "" {
		j, err := b.named(f.e.Qualifier)
		if err != nil {
			b.fail(f, f.e.Start, err.Problem, err.Mend)
			return
		}
		joins = []*join{j}
	}
	for _, j := range joins {
		for _, c := range b.shown(j) {
			joined := j.role == lookup && slices.ContainsFunc(j.ownKey, func(t *term) bool { return t.isPlain() && t.column.Name == c.Name })
			if !joined && c.Name != namespaceColumn {
				b.add(f.with(field(j, c.Name, f.e)))
			}
		}
	}
}
