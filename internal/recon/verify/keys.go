package verify

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// sendKey adds a key to a set, with two numbers by which the rows that share it sort.
func (c *checker) sendKey(set *exchange.Set, key string, first, second int64) {
	c.record = append(wire.AppendInt(wire.AppendInt(c.record[:0], first), second), key...)
	set.Writer(c.ID).Add(set.ByHash(row.HashKey(key)), column.String(c.record))
}

// sharers are the rows that have one key.
type sharers struct {
	sorted  *exchange.Sorted
	from, n int
}

func (s sharers) key() wire.Reader { return wire.Reader(s.sorted.Key(s.from)) }

func (s sharers) at(i int) (first, second int64) {
	e := s.sorted.At(s.from + i)
	return int64(e.Value.Lo), e.Order
}

// eachSharedKey visits the keys that were sent more than once.
func (a *audit) eachSharedKey(set *exchange.Set, visit func(c *checker, rows sharers)) error {
	return a.each(set.Partitions(), func(c *checker, p int) {
		c.Sorter.Reset()
		c.Reader.Drain(set, p)
		for records := c.Reader.Next(); records != nil; records = c.Reader.Next() {
			for _, record := range records {
				in := wire.Reader(record)
				first, second := in.Int(), in.Int()
				c.Sorter.Add(row.HashKey(string(in)), column.Int(first), second, string(in), "")
			}
		}
		sorted := c.Sorter.Sort()
		for i, end := 0, 0; i < sorted.Len(); i = end {
			if end = sorted.KeyEnd(i); end-i > 1 {
				visit(c, sharers{sorted, i, end - i})
			}
		}
	})
}

// sendBreakKeys sends each key of each break, with its side, and its line if it is said to have no counterpart.
func (c *checker) sendBreakKeys(b *batch) {
	rows := b.choose(func(f *fate) bool { return f.kind == unmatched && !f.held })
	for i, key := range c.Plan.Keys {
		if len(rows) == 0 || slices.ContainsFunc(key, func(c *plan.Condition) bool { return c.Summed }) {
			continue
		}
		keyed := c.keyer.Eval(&c.eval, keyParts(key, b.side.Index), replay.Both(b.Batch), rows)
		for k, value := range c.keyer.Keys() {
			var line int64
			if f := &b.fates[keyed[k]]; f.reason == noCounterpart {
				line = f.line
			}
			c.text = append(wire.AppendInt(c.text[:0], i), value...)
			c.sendKey(c.breakKeys, column.String(c.text), int64(b.side.Index), line)
		}
	}
}

// keyParts returns one side's halves of the equalities that are about single rows.
func keyParts(conditions []*plan.Condition, side int) (parts []row.KeyPart) {
	for _, c := range conditions {
		if c.Kind == plan.Equality && !c.Summed {
			parts = append(parts, row.KeyPart{Expr: c.Operands[side], NullsEqual: c.NullsEqual})
		}
	}
	return parts
}

// checkLoneBreaks finds a break that is said to have no counterpart, though a break of the other side has its key.
func (a *audit) checkLoneBreaks() error {
	return a.eachSharedKey(a.breakKeys, func(c *checker, rows sharers) {
		first, _ := rows.at(0)
		if last, _ := rows.at(rows.n - 1); first == last {
			return
		}
		for i := range rows.n {
			if side, line := rows.at(i); line != 0 {
				c.wrong(a.table(a.sides[side], unmatched), line, "the reason is %s, but a break of %s has the same key", reasons[noCounterpart], a.sides[1-side].Name)
			}
		}
	})
}
