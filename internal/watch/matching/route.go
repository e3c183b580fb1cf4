package matching

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// way is the hops ahead of a cleaned row.
type way struct {
	hops  []byte
	flags uint8
}

// router is a task's scratch for finding them.
type router struct {
	eval            expr.Evaluator
	keyer           row.Keyer
	decoder         row.Decoder
	ways            []way
	rest, concerned []int32
	halves          [2][]int32
}

// route returns, by row, the nodes at which it could meet another. If it is hasty, it looks no further for a row that the first takes.
func (t *task) route(side int, b *column.Batch, rows []int32, ids []uint64, hasty bool) []way {
	r := &t.router
	r.ways = slices.Grow(r.ways, max(0, b.Len-len(r.ways)))[:max(b.Len, len(r.ways))]
	for _, i := range rows {
		r.ways[i] = way{hops: r.ways[i].hops[:0]}
	}
	for _, n := range t.nodes[t.firstPass:t.end.number] {
		if len(rows) == 0 {
			break
		}
		if r.eval.Reset(); n.offset() == nil {
			r.admit(n, side, b, rows, ids)
		} else if n.offset().Index == side {
			for half, some := range r.bySign(n.offset(), b, rows) {
				r.admit(n, half, b, some, ids)
			}
		}
		if hasty && n.kind == passNode {
			r.rest, hasty = r.rest[:0], false
			for _, i := range rows {
				if len(r.ways[i].hops) == 0 {
					r.rest = append(r.rest, i)
				} else {
					r.ways[i].flags |= isUnrouted
				}
			}
			rows = r.rest
		}
	}
	return r.ways
}

// bySign splits a side's rows into an offset's plus and minus.
func (r *router) bySign(s *plan.Side, b *column.Batch, rows []int32) [2][]int32 {
	amounts := r.eval.Eval(s.Amount, expr.OneSide(s.Index, b), rows)
	r.halves = [2][]int32{r.halves[0][:0], r.halves[1][:0]}
	for _, i := range rows {
		half := plan.Right
		if (column.Int128{}).Less(amounts.Number(int(i))) {
			half = plan.Left
		}
		r.halves[half] = append(r.halves[half], i)
	}
	r.eval.Reset()
	return r.halves
}

// admit also sends a row on which a filter or the key fails, since only the pass can tell whether that matters.
func (r *router) admit(n *node, half int, b *column.Batch, rows []int32, ids []uint64) {
	if len(rows) == 0 {
		return
	}
	r.concerned = n.Concerned(r.concerned[:0], &r.eval, half, b, rows)
	if len(r.eval.Failures) > 0 {
		for _, f := range r.eval.Failures {
			r.concerned = append(r.concerned, f.Row)
		}
		slices.Sort(r.concerned)
		r.concerned = slices.Compact(r.concerned)
	}
	keyed := r.keyer.Eval(&r.eval, n.Key[half], expr.OneSide(half, b), r.concerned)
	for i, hash := range r.keyer.Hashes() {
		w := &r.ways[keyed[i]]
		w.hops = hop{n.number, spread(hash + uint64(n.number))}.append(w.hops)
	}
	for i := 0; i < len(r.eval.Failures) && n.kind == passNode; i++ {
		at := r.eval.Failures[i].Row
		w := &r.ways[at]
		if _, rest := route(column.String(w.hops)).cut(n.number); rest == "" {
			w.hops = hop{n.number, ids[at]}.append(w.hops)
		}
		w.flags |= isSuspect
	}
	r.eval.Reset()
}

// spread makes a hash whose low bits are as good as its high.
func spread(x uint64) uint64 {
	x = row.Mix(x)
	return x ^ x>>32
}

// completeRoutes is for the rows that the first pass leaves.
func (t *task) completeRoutes(n *node, w *work) {
	for side, layout := range t.layouts {
		leaving, records, ids := w.some[:0], w.records[0][:0], w.ids[:0]
		for i := range w.items {
			if it := &w.items[i]; it.side == side && it.flags&isUnrouted != 0 && it.where != stays {
				leaving, records, ids = append(leaving, it), append(records, it.record), append(ids, it.id)
			}
		}
		if w.some, w.records[0], w.ids = leaving, records, ids; len(leaving) == 0 {
			continue
		}
		b := t.router.decoder.Decode(layout, layout.Leading(), records)
		ways := t.route(side, b, t.router.decoder.All(), ids, false)
		for i, it := range leaving {
			behind, _ := it.route.cut(n.number + 1)
			_, rest := route(column.String(ways[i].hops)).cut(n.number + 1)
			it.route, it.flags = w.join(behind, rest), it.flags&^isUnrouted|ways[i].flags
			t.rewrite(n, it)
		}
	}
}
