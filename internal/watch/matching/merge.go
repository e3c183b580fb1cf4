package matching

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// merging is a task's scratch for sums and dedupes.
type merging struct {
	decoder row.Decoder
	rows    []int32
	isHead  []bool
}

// merge sends on, for each group that has changed, its first row with the group's sums, cleaned as far as the next merge.
func (t *task) merge(n *node, w *work) {
	members, sorter := w.some[:0], t.judge.matcher.Sorters[0]
	records := w.records[0][:0]
	for _, b := range w.buckets {
		items := w.items[b.from:b.to]
		t.dropLateTwins(n, items)
		for i := 0; i < len(items) && b.dirty; i++ {
			it := &items[i]
			if it.gone || it.is(isFrozen) {
				continue
			}
			members, records = append(members, it), append(records, it.record)
			if len(items) > 1 {
				sorter.Add(it.hash, column.Int128{}, int64(len(members)), it.note, w.ordered(it.record, len(members)))
			}
		}
	}
	if w.some, w.records[0] = members, records; len(members) == 0 {
		return
	}
	r := t.rules[n.side]
	results := r.begin(len(members))
	for i, it := range members {
		results[i].id = it.id
	}
	isHead := t.cleanMerged(n, r, records, sorter)
	for i, it := range members {
		t.withdraw(n, it)
		behind, _ := it.route.cut(n.number + 1)
		state, kept := uint8(stays), behind
		if isHead[i] {
			var room [hopBytes]byte
			state, kept = left, w.join(behind, route(column.String(t.sendMerged(n, it.entry, behind, &results[i]).append(room[:0]))))
		}
		if kept != it.route {
			it.route = kept
			t.rewrite(n, it)
		}
		n.table.Keep(&it.Item, state)
	}
}

// ordered returns a copy of a record with a place in file order.
func (w *work) ordered(record string, order int) string {
	copied := w.arena.Alloc(len(record))
	copy(copied, record)
	row.SetOrder(copied, int64(order))
	return column.String(copied)
}

// cleanMerged is given the groups of several rows in a sorter. It returns which rows stand for their groups.
func (t *task) cleanMerged(n *node, r *rules, records []string, groups *exchange.Sorter) []bool {
	p, m, edits := r.program, &t.merging, t.judge.matcher.Sorters[1]
	rule := p.Stages[n.stage].Merge
	r.cleaner.Merge(p, rule, nil, groups.Sort(), func(order int64, edit []byte) {
		edits.Add(uint64(order), column.Int128{}, 0, "", column.String(edit))
	})
	b := m.decoder.Decode(rule.Layout, rule.Layout.Whole(), records)
	b.Shape(b.Len, len(p.Types))
	for i := range records {
		b.Cols[p.Order].Ints[i] = int64(i + 1)
	}
	m.rows = r.cleaner.Edit(p, rule, b, column.AllRows(m.rows, b.Len), edits.Sort())
	groups.Reset()
	edits.Reset()
	b.Cols[p.Others].ResetNull(p.Types[p.Others], b.Len) // the node itself knows a group's rows
	m.isHead = column.Sized(m.isHead, b.Len)
	clear(m.isHead)
	for _, i := range m.rows {
		m.isHead[i] = true
	}
	r.finish(n.stage+1, b, r.cleaner.Run(p, n.stage+1, b, m.rows))
	return m.isHead
}

// sendMerged sends a row that a rule drops to the end, to wait there for the rest of its group.
func (t *task) sendMerged(n *node, e entry, behind route, c *cleaned) (to hop) {
	e.route, e.record, e.flags, to = behind, "", 0, hop{t.end.number, e.id}
	switch {
	case c.problem != "":
		e.note = failureNote(c.reason, c.problem)
	case c.isDropped():
		e.note = string(rune(rankDropped))
	default:
		e.route, e.record, e.flags, e.note = t.work.join(behind, c.route), c.record, c.flags, c.note
		to = t.firstHop(&e, n)
	}
	t.put(to, e)
	return to
}

// dropLateTwins drops the duplicates of a row that is done with, and lets go of that row once its window has closed.
func (t *task) dropLateTwins(n *node, items []item) {
	for i := range items {
		first := &items[i]
		if !first.is(isFrozen) {
			continue
		}
		for j := range items {
			if it := &items[j]; !it.is(isFrozen) && !it.gone && it.note == first.note {
				t.settle(n, &it.entry, dropped)
				t.remove(n, it)
			}
		}
		if first.time <= t.horizon {
			t.remove(n, first)
		}
	}
}

// settleMerged passes a merged row's fate back to all its rows.
func (t *task) settleMerged(n *node) {
	w, isDedupe := &t.work, t.programs[n.side].Stages[n.stage].Merge.Rule.Kind == plan.Dedupe
	for at, l := range n.settled {
		n.expect(at, len(n.settled), func(i int) uint64 { return n.settled[i].hash })
		w.load(n, l.hash)
		head := w.find(0, word(l.body[idAt:]))
		for i := 0; i < len(w.items) && head != nil; i++ {
			it, fate := &w.items[i], l.kind
			if it.note != head.note || it.is(isFrozen) {
				continue
			}
			if isDedupe && it != head {
				fate = dropped
			}
			if t.settle(n, &it.entry, fate); isDedupe && it == head && it.time > t.horizon {
				n.table.Keep(&it.Item, isFrozen|hold.Waits)
			} else {
				t.remove(n, it)
			}
		}
		w.items = slices.Delete(w.items, 0, len(w.items))
	}
}
