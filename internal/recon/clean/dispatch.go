package clean

import "slices"

// applyLookup sends each row to the branch of its key.
func (c *Cleaner) applyLookup(l *lookup, rows []int32) {
	keys := c.eval.Eval(l.key, c.in, rows)
	start := len(c.routed) // lookups nest, so this is a stack
	for _, r := range rows {
		i, ok := l.find(keys.Value(int(r)))
		if !ok {
			continue
		}
		b := &l.branches[i]
		for _, s := range b.stores {
			c.batch.Cols[s.slot].Set(int(r), s.value)
		}
		if b.ops != nil {
			c.routed = append(c.routed, int64(i)<<32|int64(r))
		}
	}
	c.eval.Reset()
	routed := c.routed[start:]
	slices.Sort(routed)
	for len(routed) > 0 {
		i, list := routed[0]>>32, c.borrow()
		for ; len(routed) > 0 && routed[0]>>32 == i; routed = routed[1:] {
			list = append(list, int32(routed[0]))
		}
		c.giveBack(c.run(l.branches[i].ops, list))
	}
	c.routed = c.routed[:start]
}
