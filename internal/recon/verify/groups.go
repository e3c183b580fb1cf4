package verify

import (
	"math"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// groupKeys visits those of the rows that a pass could group with others, with all that such rows must share.
func (c *checker) groupKeys(b *batch, index int, rows []int32, visit func(r int32, key string)) {
	pass, side := c.Plan.Passes[index], b.side.Index
	parts := keyParts(pass.Where, side)
	for _, e := range append(slices.Clone(pass.GroupBy[side]), b.side.Currency) {
		if e != nil {
			parts = append(parts, row.KeyPart{Expr: e})
		}
	}
	keyed := c.keyer.Eval(&c.eval, parts, replay.Both(b.Batch), rows)
	for i, key := range c.keyer.Keys() {
		c.text = append(wire.AppendInt(wire.AppendInt(c.text[:0], index), side), key...)
		visit(keyed[i], column.String(c.text))
	}
}

// measured returns what a pass needs of each row of a group: the terms of its sums, and then the operands of its tolerances.
func measured(pass *plan.Pass, side int) (exprs []*expr.Expr) {
	for _, t := range pass.Totals[side] {
		exprs = append(exprs, t.Of)
	}
	for _, c := range conditionsOf(pass) {
		if c.Kind == plan.Tolerance && !c.Summed && pass.Many[1-side] {
			exprs = append(exprs, c.Operands[side])
		}
	}
	return exprs
}

func (b *batch) choose(wanted func(f *fate) bool) (rows []int32) {
	for i := range b.fates {
		if wanted(&b.fates[i]) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// groupFacts returns, for each row that is matched in a group, what is measured of it and then its key, if it has one.
func (c *checker) groupFacts(b *batch) [][]byte {
	b.facts = slices.Grow(b.facts, max(0, b.Len-len(b.facts)))[:max(b.Len, len(b.facts))]
	for i := range b.facts {
		b.facts[i] = b.facts[i][:0]
	}
	for index, pass := range c.Plan.Passes {
		if !pass.Many[b.side.Index] {
			continue
		}
		rows := b.choose(func(f *fate) bool { return f.pass == index })
		for _, e := range measured(pass, b.side.Index) {
			v := c.eval.Eval(e, replay.Both(b.Batch), rows)
			for _, r := range rows {
				b.facts[r] = appendValue(b.facts[r], v.Value(int(r)))
			}
		}
		c.groupKeys(b, index, rows, func(r int32, key string) { b.facts[r] = append(b.facts[r], key...) })
	}
	return b.facts
}

// checkGroup checks that one side's rows in a match may be a group. It appends
// their sums to totals, and returns the rows that have each tolerance's extremes.
func (c *checker) checkGroup(m *match, side int, totals []column.Value) (_ []column.Value, extremes []int) {
	type measure struct {
		sum         column.Total
		some        bool
		least, most column.Int128
		at          [2]int
	}
	s, measures := c.sides[side], make([]measure, len(measured(m.pass, side)))
	name := func(r int) string { return s.Names.Name(m.At(m.from[side] + r).Position().Third) }
	var key string
	for r := range m.rows[side] {
		facts := m.member(side, r).facts
		for i := range measures {
			v, to := readValue(&facts), &measures[i]
			if v.Null {
				continue // a sum skips it, and a tolerance fails with any row
			}
			if !to.some || v.Number.Less(to.least) {
				to.least, to.at[0] = v.Number, r
			}
			if !to.some || to.most.Less(v.Number) {
				to.most, to.at[1] = v.Number, r
			}
			to.sum.Add(v.Number)
			to.some = true
		}
		if r == 0 {
			key = strings.Clone(string(facts))
		} else if key == "" || string(facts) != key {
			c.wrong(matchesName, m.line, "the rows %s and %s of %s cannot be in one group: they do not share the pass's equalities, its group_by and a currency",
				name(0), name(r), s.Name)
		}
	}
	for i, of := range measures {
		if sum, fits := of.sum.Value(); i < len(m.pass.Totals[side]) {
			totals = append(totals, column.Value{Number: sum, Null: !of.some || !fits})
		} else {
			extremes = append(extremes, of.at[:]...)
		}
	}
	if key != "" && m.pass.Subset == nil {
		c.sendKey(c.groups, key, m.line, m.At(m.from[side]).Position().Third)
	}
	return totals, extremes
}

// sendFree sends the key of each row that a pass with whole groups would have put in one, but that it did not match.
func (c *checker) sendFree(b *batch) {
	for index, pass := range c.Plan.Passes {
		if !pass.Many[b.side.Index] || pass.Subset != nil || pass.Suggest {
			continue
		}
		rows := b.choose(func(f *fate) bool { return f.pass > index && !f.held && !c.mayHaveDisagreed(f, index) })
		for _, condition := range pass.Where {
			if condition.Kind == plan.Filter && condition.Side == b.side.Index && !condition.Summed {
				rows = c.eval.Filter(condition.Expr, replay.Both(b.Batch), rows)
			}
		}
		c.groupKeys(b, index, rows, func(r int32, key string) { c.sendKey(c.groups, key, noMatch, b.order(int(r))) })
	}
}

// noMatch sorts after every line of matches.csv.
const noMatch = math.MaxInt64

// checkGroups finds a whole group whose key is also another row's.
func (a *audit) checkGroups() error {
	return a.eachSharedKey(a.groups, func(c *checker, rows sharers) {
		if line, _ := rows.at(0); line != noMatch {
			key := rows.key()
			pass, s := a.Plan.Passes[key.Int()], a.sides[key.Int()]
			_, other := rows.at(1)
			c.wrong(matchesName, line, "this group is not whole: the pass %s would have put the row %s of %s in it too",
				fault.Quote(pass.Name), s.Names.Name(other), s.Name)
		}
	})
}
