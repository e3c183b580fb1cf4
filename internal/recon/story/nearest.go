package story

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// near is a row, and how near it comes.
type near struct {
	order   int64
	fails   int    // conditions of where
	failing []bool // by condition: meeting one that is written earlier is better
	// distances are those of the conditions that it fails, and then of the others.
	distances []column.Int128
	used      bool
}

func (n *near) compareFailures(other *near) int {
	if n.fails != other.fails {
		return n.fails - other.fails
	}
	return slices.CompareFunc(n.failing, other.failing, compareBools)
}

func (n *near) compare(other *near) int {
	if c := n.compareFailures(other); c != 0 {
		return c
	}
	if c := slices.CompareFunc(n.distances, other.distances, column.Int128.Cmp); c != 0 {
		return c
	}
	return compareBools(n.used, other.used)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// shortlist keeps the nearest rows, and of equally near ones the first offered.
type shortlist struct {
	most int
	rows []near
}

func (s *shortlist) mayTake(n *near) bool {
	return len(s.rows) < s.most || n.compareFailures(&s.rows[s.most-1]) <= 0
}

func (s *shortlist) offer(n *near) {
	at := len(s.rows)
	for at > 0 && n.compare(&s.rows[at-1]) < 0 {
		at--
	}
	if at < s.most {
		kept := *n
		kept.failing, kept.distances = slices.Clone(n.failing), slices.Clone(n.distances)
		s.rows = slices.Insert(s.rows[:min(len(s.rows), s.most-1)], at, kept)
	}
}

// search is a look through one side for the rows nearest to a unit.
type search struct {
	// counted says which conditions can fail. The others only give distances.
	counted func(*plan.Condition) bool
	// among, if set, picks the rows of a block to look at.
	among      func(*block) []int32
	missesOnly bool
}

// nearest returns the nearest rows, followed by the nearest that no earlier pass used if none of them is such.
func (v *visit) nearest(u *unit, b *books, most int, s search) (orders []int64) {
	conditions := v.conditions()
	all, free := shortlist{most: most}, shortlist{most: 1}
	n := near{failing: make([]bool, len(conditions))}
	var met []bool
	b.scan(func(rows *block) {
		picked := rows.all
		if s.among != nil {
			picked = s.among(rows)
		}
		in := v.against(u, 0, rows.Batch)
		met = column.Sized(met, rows.Len*len(conditions))
		clear(met)
		for k, c := range conditions {
			passing := picked
			if s.counted == nil || s.counted(c) {
				passing = v.meeting(c, in, picked)
			}
			for _, i := range passing {
				met[int(i)*len(conditions)+k] = true
			}
		}
		var gauges []gauge
		for _, i := range picked {
			n.order, n.fails, n.used = rows.orders[i], 0, !v.isFree(rows.use(i))
			for k := range conditions {
				if n.failing[k] = !met[int(i)*len(conditions)+k]; n.failing[k] && k < len(v.Where) {
					n.fails++
				}
			}
			if !all.mayTake(&n) && (n.used || !free.mayTake(&n)) || s.missesOnly && n.fails == 0 || b == u.books && n.order == u.first {
				continue
			}
			if gauges == nil {
				gauges = v.gauges(conditions, in, picked)
			}
			n.distances = n.distances[:0]
			for _, failing := range [...]bool{true, false} {
				for k := range gauges {
					if n.failing[k] == failing {
						n.distances = append(n.distances, gauges[k].distance(int(i), failing))
					}
				}
			}
			if all.offer(&n); !n.used {
				free.offer(&n)
			}
		}
	})
	for _, n := range slices.Concat(all.rows, free.rows) {
		if !slices.Contains(orders, n.order) {
			orders = append(orders, n.order)
		}
	}
	return orders
}

// gauge measures how far some pairs are from each other under one condition.
type gauge struct {
	*plan.Condition
	operands [2]*column.Vector
	measured *column.Vector
}

func (v *visit) gauges(conditions []*plan.Condition, in expr.Input, rows []int32) []gauge {
	gauges := make([]gauge, len(conditions))
	for k, c := range conditions {
		if gauges[k].Condition = c; c.Distance != nil {
			gauges[k].measured = v.eval.Eval(c.Distance, in, rows)
		} else if c.Kind == plan.Equality || c.Kind == plan.Tolerance {
			gauges[k].operands = [2]*column.Vector{v.eval.Eval(c.Operands[0], in, rows), v.eval.Eval(c.Operands[1], in, rows)}
		}
	}
	return gauges
}

var farthest = column.Pow10(column.MaxDigits)

// distance is, for a tolerance that fails, how far the pair is outside it.
func (g *gauge) distance(i int, failing bool) column.Int128 {
	left, right := g.operands[0], g.operands[1]
	switch {
	case g.measured != nil && !g.measured.IsNull(i):
		return g.measured.Number(i)
	case g.measured == nil && (left == nil || g.Kind == plan.Equality && !failing):
		return column.Int128{}
	case g.measured != nil || row.Missing(left, i) || row.Missing(right, i):
		return farthest
	case left.Type.Kind == column.Text:
		return column.Int(int64(unlike(left.Texts[i], right.Texts[i])))
	}
	gap := left.Number(i).Sub(right.Number(i))
	switch {
	case !gap.Fits():
		return farthest
	case failing && gap.Less(g.Low):
		return g.Low.Sub(gap)
	case failing:
		return gap.Sub(g.High)
	}
	return gap.Abs()
}

// unlike is the length of the stretch in which two texts differ, whatever the case of their letters.
// One slip of the hand keeps that short, and it is cheap enough for every row.
func unlike(a, b string) int {
	const lower = 0x20
	for a != "" && b != "" && a[0]|lower == b[0]|lower {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1]|lower == b[len(b)-1]|lower {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b))
}
