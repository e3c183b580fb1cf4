package verify

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// What is known of a break and its counterpart comes together by their two
// orders. An entry's third part is one of these, plus a side for the first two.
const (
	entryRow        = 0
	entryBreak      = 2 // its reason, detail and counterpart
	entryDifference = 4 // the cells of a line of differences.csv
)

func pairAt(side int, own, other int64, entry int, line int64) exchange.Position {
	if side == plan.Right {
		own, other = other, own
	}
	return exchange.Position{Order: own, Second: other, Third: int64(entry + side), Fourth: line}
}

// claimCounterpart asks the other side for the row that a break names.
func (c *checker) claimCounterpart(s *side, own int64, reason, cell string, line int64) {
	other := c.sides[1-s.Index]
	if order, _, ok := other.firstRecord(cell); ok {
		c.record = append(wire.AppendInt(c.record[:0], own), reason...)
		claim{order: order, kind: named, line: line, body: c.packed()}.addTo(other.claims, c.ID)
	} else {
		c.wrong(c.table(s, unmatched), line, "the counterpart %s is not a row of %s", fault.Quote(cell), other.Name)
	}
}

// sendCounterpart answers that.
func (c *checker) sendCounterpart(b *batch, i int, k claim) {
	s, f := b.side, &b.fates[i]
	asker := k.body.Int()
	reason := string(k.body)
	if f.held {
		c.wrong(c.table(s, named), k.line, "the counterpart was held out of the passes")
	} else if reason == reasons[differs] && f.kind != unmatched {
		c.wrong(c.table(s, named), k.line, "the reason is %s, but the counterpart is not a break", reason)
	} else if reason == reasons[counterpartTaken] && f.kind != matched && !c.mayHaveDisagreed(f, len(c.Plan.Passes)) {
		c.wrong(c.table(s, named), k.line, "the reason is %s, but no pass used the counterpart", reason)
	}
	c.counterparts.Add(c.ID, pairAt(s.Index, k.order, asker, entryRow, 0), wire.Bytes(b.records[i]))
}

func (c *checker) sendBreak(b *batch, i int, detail, counterpart string) {
	s, f := b.side, &b.fates[i]
	if other, _, ok := c.sides[1-s.Index].firstRecord(counterpart); ok {
		c.counterparts.Add(c.ID, pairAt(s.Index, f.order, other, entryRow, 0), wire.Bytes(b.records[i]))
		c.pack(reasons[f.reason], detail, counterpart)
		c.counterparts.Add(c.ID, pairAt(s.Index, f.order, other, entryBreak, f.line), c.record)
	}
}

func (c *checker) readDifference(cells []string, line int64) (orders [2]int64) {
	for i, s := range c.sides {
		var ok bool
		if orders[i], _, ok = s.firstRecord(cells[i]); !ok {
			c.wrong(differencesName, line, "%s is not a row of %s", fault.Quote(cells[i]), s.Name)
			return [2]int64{}
		}
	}
	c.pack(cells...)
	c.counterparts.Add(c.ID, pairAt(plan.Left, orders[plan.Left], orders[plan.Right], entryDifference, line), c.record)
	return orders
}

// couple is two rows, of which at least one is a break that names the other.
type couple struct {
	breaks      [2]*explained
	differences []difference
}

type explained struct {
	line           int64
	reason, detail string
}

// difference is a line of differences.csv.
type difference struct {
	line      int64
	condition string
	values    [2]string
}

func (a *audit) checkCounterparts() error {
	return a.each(a.counterparts.Partitions(), func(c *checker, p int) {
		waiting := &c.judged[2].pairs
		waiting.sides = a.sides
		var couples []couple
		sorted := a.counterparts.Sort(p, &c.Reader, c.Sorter)
		for next := 0; next < sorted.Len() && a.Store.Err() == nil; {
			if k, ok := c.gather(sorted, &next, waiting); ok {
				couples = append(couples, k)
			}
			if len(couples) > 0 && (waiting.full() || next == sorted.Len()) {
				c.compareCouples(waiting, couples)
				waiting.reset()
				couples = couples[:0]
			}
		}
	})
}

// gather takes the entries of the next pair of rows, and adds the rows to those waiting if there is a couple to compare.
func (c *checker) gather(sorted *exchange.Sorted, next *int, waiting *pairs) (k couple, ok bool) {
	var records [2]string
	first := sorted.At(*next).Position()
	names := func(side int, cell, table string, line int64) {
		// A row of very many records is named by its first.
		const mostNamed = 2000
		s, record := c.sides[side], records[side]
		if record == "" || !strings.Contains(cell, " ") && row.Count(row.Others(record)) > mostNamed {
			return
		}
		if !c.isRow(c.packRecords(s, cell), row.Order(record), row.Others(record)) {
			c.wrong(table, line, "%s is not a row of %s: that is %s", fault.Quote(cell), s.Name, s.Names.Brief(&c.Lister, row.Order(record), row.Others(record)))
		}
	}
	for ; *next < sorted.Len(); *next++ {
		at := sorted.At(*next).Position()
		if at.Order != first.Order || at.Second != first.Second {
			break
		}
		in, side := wire.Reader(strings.Clone(sorted.Body(*next))), int(at.Third%2)
		switch at.Third - at.Third%2 {
		case entryRow:
			records[side] = string(in)
		case entryBreak:
			k.breaks[side] = &explained{at.Fourth, in.Text(), in.Text()}
			names(1-side, in.Text(), c.table(c.sides[side], unmatched), at.Fourth)
		case entryDifference:
			if !slices.ContainsFunc(k.breaks[:], (*explained).differs) {
				c.wrong(differencesName, at.Fourth, "neither of these rows is a break that differs from the other")
				continue
			}
			names(plan.Left, in.Text(), differencesName, at.Fourth)
			names(plan.Right, in.Text(), differencesName, at.Fourth)
			k.differences = append(k.differences, difference{at.Fourth, in.Text(), [2]string{in.Text(), in.Text()}})
		}
	}
	if records[plan.Left] == "" || records[plan.Right] == "" {
		return k, false // which has been noted
	}
	waiting.records[plan.Left].Add(records[plan.Left], false)
	waiting.records[plan.Right].Add(records[plan.Right], false)
	return k, true
}

func (e *explained) differs() bool { return e != nil && e.reason == reasons[differs] }
