package verify

import (
	"cmp"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/wire"
)

// firstRecord returns the record with which a cell starts, and the rest of the cell.
func (s *side) firstRecord(cell string) (order int64, rest string, ok bool) {
	name, _, _ := strings.Cut(cell, " ")
	if order, ok = s.Names.Order(name); !ok {
		order, ok = s.Names.Order(result.Unguarded(name))
	}
	return order, cell[len(name):], ok
}

// claimAll claims each record in a cell, and returns the first, or 0 if there is none.
func (c *checker) claimAll(s *side, cell string, k claim) int64 {
	for last := int64(0); ; last = k.order {
		order, rest, ok := s.firstRecord(cell)
		if !ok {
			c.wrong(c.table(s, k.kind), k.line, "%s is not a record of %s", fault.Quote(strings.TrimSuffix(cell, rest)), s.Name)
			return k.first
		}
		if order < last {
			c.wrong(c.table(s, k.kind), k.line, "the records of %s are not in file order", s.Name)
		}
		k.order, k.first = order, cmp.Or(k.first, order)
		if k.addTo(s.claims, c.ID); rest == "" || k.kind == described {
			return k.first
		}
		if cell = rest[1:]; k.kind != matched {
			k.body = ""
		}
	}
}

// packRecords shrinks a cell to the steps from each record to the next, or to "" if it is no such list. They last until the next call.
func (c *checker) packRecords(s *side, cell string) string {
	c.text = c.text[:0]
	for last := int64(0); ; {
		order, rest, ok := s.firstRecord(cell)
		if !ok || order < last {
			return ""
		}
		if c.text = wire.AppendInt(c.text, order-last); rest == "" {
			return column.String(c.text)
		}
		last, cell = order, rest[1:]
	}
}

// isRow reports whether packed records are all those of a row, and no other.
func (c *checker) isRow(packed string, order int64, others string) bool {
	steps, same, last := wire.Reader(packed), true, int64(0)
	c.Records(order, others, func(order int64) {
		same, last = same && steps != "" && steps.Int() == order-last, order
	})
	return same && steps == ""
}
