package story

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

func (v *visit) formsGroups(half int) bool { return v.Many[half] && v.Subset == nil }

// keys returns those of some rows that can share a group, and their keys, until it is called again.
func (v *visit) keys(side *books, b *column.Batch, rows []int32) ([]int32, []string) {
	parts := []row.KeyPart{{Expr: expr.Constant(column.Value{}, column.Type{Kind: column.Integer})}}
	for _, c := range v.Where {
		if c.Kind == plan.Equality && !c.Summed {
			parts = append(parts, row.KeyPart{Expr: c.Operands[side.Index], NullsEqual: c.NullsEqual})
		}
	}
	for _, e := range append([]*expr.Expr{side.Currency}, v.GroupBy[side.Index]...) {
		if e != nil {
			parts = append(parts, row.KeyPart{Expr: e})
		}
	}
	return v.keyer.Eval(&v.eval, parts, replay.Both(b), rows), v.keyer.Keys()
}

// admit returns the rows that take part in the pass, and tells leave of the others, with the filter that they fail if they do.
func (v *visit) admit(side *books, b *block, rows []int32, leave func(i int32, filter string)) (admitted []int32) {
	for _, i := range rows {
		if v.isFree(b.use(i)) {
			admitted = append(admitted, i)
		} else {
			leave(i, "")
		}
	}
	for _, c := range v.Where {
		if c.Kind == plan.Filter && c.Side == side.Index && !c.Summed {
			passing := v.meeting(c, replay.Both(b.Batch), admitted)
			for _, i := range column.Without(nil, admitted, passing) {
				leave(i, c.Text)
			}
			admitted = append(admitted[:0], passing...)
		}
	}
	return admitted
}

// grow replaces each of some rows with the whole group that it is in, if it is in one.
func (v *visit) grow(units []*unit) {
	if len(units) == 0 || !v.formsGroups(units[0].half) {
		return
	}
	const mostLeftOut = 5
	side, groups := units[0].books, map[string]*unit{}
	for k, u := range units {
		if v.isFree(u.use) && len(failed(v.filters(u, false))) == 0 {
			if keyed, keys := v.keys(side, &u.batch, onlyRow); len(keyed) > 0 {
				if groups[keys[0]] == nil {
					groups[strings.Clone(keys[0])] = v.newUnit(side, u.half)
				}
				units[k] = groups[keys[0]]
			}
		}
	}
	if len(groups) == 0 {
		return
	}
	side.scan(func(b *block) {
		members := map[*unit][]int32{}
		keyed, keys := v.keys(side, b.Batch, b.all)
		for k, i := range keyed {
			if u := groups[keys[k]]; u != nil {
				members[u] = append(members[u], i)
			}
		}
		for u, rows := range members {
			v.add(u, b, v.admit(side, b, rows, func(i int32, filter string) {
				if len(u.leftOut) < mostLeftOut {
					name := side.Names.Name(b.orders[i])
					u.leftOut = append(u.leftOut, LeftOut{filter, name, v.want(side.Index, name)})
				}
			}))
		}
	})
	for _, u := range groups {
		v.finish(u)
	}
}

// delegates returns a choice of rows in which each whole group is its first row, with the group's totals.
func (v *visit) delegates(side *books) (among func(*block) []int32, free func()) {
	totals := v.Totals[side.Index]
	budget := int(min(v.Memory/32, 64<<20))
	byKey, byOrder := v.run.Store.NewSorter(budget), v.run.Store.NewSorter(budget)
	var body []byte
	side.scan(func(b *block) {
		keyed, keys := v.keys(side, b.Batch, v.admit(side, b, b.all, func(int32, string) {}))
		var values []*column.Vector
		for _, t := range totals {
			values = append(values, v.eval.Eval(t.Of, replay.Both(b.Batch), keyed))
		}
		for k, i := range keyed {
			body = body[:0]
			for _, of := range values {
				body = appendValue(body, of.Value(int(i)))
			}
			byKey.Add(row.HashKey(keys[k]), column.Int128{}, b.orders[i], keys[k], column.String(body))
		}
	})
	members := new(exchange.Sorted)
	v.run.Store.Guard(func() {
		sorted, sums := byKey.Sort(), make([]column.Sum, len(totals))
		for lo, hi := 0, 0; lo < sorted.Len(); lo = hi {
			clear(sums)
			hi = sorted.KeyEnd(lo)
			for i := lo; i < hi; i++ {
				in := wire.Reader(sorted.Body(i))
				for k := range sums {
					sums[k].Add(readValue(&in))
				}
				if i > lo {
					byOrder.Add(uint64(sorted.At(i).Order), column.Int128{}, 0, "", "")
				}
			}
			body = append(body[:0], 0) // so that a first row's is never empty
			for _, sum := range sums {
				total, _ := sum.Value()
				body = appendValue(body, total)
			}
			byOrder.Add(uint64(sorted.At(lo).Order), column.Int128{}, 0, "", column.String(body))
		}
		members = byOrder.Sort()
	})
	byKey.Reset()
	return func(b *block) []int32 {
		var followers []int32
		for _, t := range totals {
			b.Cols[t.Slot].ResetNull(t.Of.Type, b.Len)
		}
		for i, at := range members.Join(b.orders) {
			in := wire.Reader(members.Body(at))
			if in == "" {
				followers = append(followers, int32(i))
				continue
			}
			in.Bool()
			for _, t := range totals {
				b.Cols[t.Slot].Set(i, readValue(&in))
			}
		}
		return slices.Clip(column.Without(nil, b.all, followers))
	}, byOrder.Reset
}

func appendValue(dst []byte, v column.Value) []byte {
	return wire.AppendNumber(wire.AppendBool(dst, v.Null), v.Number)
}

func readValue(in *wire.Reader) column.Value {
	return column.Value{Null: in.Bool(), Number: in.Number()}
}
