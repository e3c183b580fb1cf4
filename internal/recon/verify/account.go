package verify

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// checker is one worker's tools and figures.
type checker struct {
	*audit
	*replay.Worker
	books   books
	largest [2][]large

	eval    expr.Evaluator
	encoder row.Encoder
	keyer   row.Keyer
	batch   batch
	judged  [3]judged // by Pass.Offset: the left side, the right, or neither
	record  []byte
	text    []byte
}

func (c *checker) packed() wire.Reader { return wire.Reader(column.String(c.record)) }

// account finds each record's one claim, in two rounds. The first goes through the rows that
// reached the passes, by their first records. It leaves to the second every other claim, and
// a truth for every other record: the table that must list it, and the cell's first record.
func (a *audit) account() error {
	for _, s := range a.sides {
		err := a.each(s.Ranges(), func(c *checker, p int) {
			s.Removed(c.Worker, p, func(r *replay.Removed) { c.expectRemoved(s, r) })
			claims := cursor{Sorted: s.claims.Sort(p, &c.Reader, c.Sorter)}
			s.Rows(c.Worker, p, func(b *column.Batch) { c.checkRows(s, b, &claims) })
			c.passOver(s, &claims, s.Names.Last+1)
		})
		if err == nil {
			err = a.each(s.Ranges(), func(c *checker, p int) { c.checkRest(s, cursor{Sorted: s.rest.Sort(p, &c.Reader, c.Sorter)}) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cursor goes through sorted claims.
type cursor struct {
	*exchange.Sorted
	next int
}

// upTo returns the next claim, unless its record is past the given one. The body lasts until the next call.
func (c *cursor) upTo(order int64) (_ claim, ok bool) {
	if c.next == c.Len() || c.At(c.next).Position().Order > order {
		return claim{}, false
	}
	c.next++
	return claimAt(c.Sorted, c.next-1), true
}

// keptIn returns the claim with its body copied to a buffer.
func (k claim) keptIn(buffer *[]byte) claim {
	*buffer = append((*buffer)[:0], k.body...)
	k.body = wire.Reader(column.String(*buffer))
	return k
}

// passOver leaves the claims before a row to the second round.
func (c *checker) passOver(s *side, claims *cursor, order int64) {
	for k, ok := claims.upTo(order - 1); ok; k, ok = claims.upTo(order - 1) {
		if k.kind <= rejected {
			k.addTo(s.rest, c.ID)
		} else {
			c.wrong(c.table(s, k.kind), k.line, "no row of %s that reached the passes starts with %s", s.Name, s.Names.Name(k.order))
		}
	}
}

// unlisted stands for the table of a row that has no claim.
const unlisted = truth

// expect says where a record must be listed, and for the first of a removed row, with what cells.
func (c *checker) expect(s *side, order int64, in kind, first int64, cells wire.Reader) {
	claim{order: order, kind: truth, line: int64(in), first: first, body: cells}.addTo(s.rest, c.ID)
}

func (c *checker) expectRemoved(s *side, r *replay.Removed) {
	in, cells := rejected, c.pack(r.Column, r.Value, r.Problem, r.Record)
	if !r.Rejected {
		in, cells = dropped, c.pack(s.Program.Droppers[r.Dropper].Text)
		c.books.add(account{ofRule, s.Index, r.Dropper}, r.Currency, row.Count(r.Others), r.Amount)
		if r.Unknown {
			c.books.count(account{ofUnknown, s.Index, r.Dropper}, 1)
		}
	}
	c.books.count(account{ofTable, s.Index, int(in)}, row.Count(r.Others))
	c.Records(r.Order, r.Others, func(order int64) {
		c.expect(s, order, in, r.Order, cells)
		cells = ""
	})
}

// checkRest is the second round. A record's truth sorts after its claims.
func (c *checker) checkRest(s *side, all cursor) {
	for all.next < all.Len() {
		order := all.At(all.next).Position().Order
		var listed, want claim
		for k, ok := all.upTo(order); ok; k, ok = all.upTo(order) {
			switch {
			case k.kind == truth:
				want = k.keptIn(&c.record)
			case listed.order == 0:
				listed = k.keptIn(&c.text)
			default:
				c.listedTwice(s, listed, k)
			}
		}
		if listed.order == 0 {
			c.listedNowhere(s, order)
		} else {
			c.compareWithTruth(s, listed, want)
		}
	}
}

func (c *checker) compareWithTruth(s *side, listed, want claim) {
	wrong := func(problem string, args ...any) {
		c.wrong(c.table(s, listed.kind), listed.line, "record %s of %s "+problem, append([]any{s.Names.Name(listed.order), s.Name}, args...)...)
	}
	switch in := kind(want.line); {
	case want.order == 0:
		wrong("does not exist: no record starts on that line")
	case want.body != "" && in != listed.kind && in == dropped:
		wrong("belongs in %s, by the rule `%s`", c.table(s, in), want.body.Text())
	case want.body != "" && in != listed.kind:
		wrong("belongs in %s, since it cannot be read or has no amount", c.table(s, in))
	case want.body != "" && listed.first != listed.order:
		wrong("is listed with %s, but no rule merges them", s.Names.Name(listed.first))
	case in != listed.kind || listed.first != want.first:
		wrong("is part of a merged row, and is listed apart from the rest of it")
	case want.body != "" && in == dropped:
		c.checkCell(s, listed, "rule", listed.body.Text(), want.body.Text())
	case want.body != "":
		for _, heading := range [...]string{"column", "value", "problem", "record"} {
			// Versions may word a problem differently.
			if cell, text := listed.body.Text(), want.body.Text(); heading != "problem" {
				c.checkCell(s, listed, heading, cell, text)
			}
		}
	}
}

func (c *checker) checkCell(s *side, k claim, heading, cell, want string) {
	if !result.Lists(cell, want) {
		c.wrongCell(s, k, heading, cell, want)
	}
}

func (c *checker) wrongCell(s *side, k claim, heading, cell, want string) {
	c.wrong(c.table(s, k.kind), k.line, "%s is %s, and should be %s", heading, fault.Quote(cell), fault.Quote(want))
}

func (c *checker) listedTwice(s *side, first, again claim) {
	c.wrong(c.table(s, again.kind), again.line, "record %s of %s is listed here, and also at %s:%d",
		s.Names.Name(again.order), s.Name, c.table(s, first.kind), first.line)
}

func (c *checker) listedNowhere(s *side, order int64) {
	c.findings.note(inInputs, s.Names.Place(order), "record %s of %s is not among the matches, breaks, dropped rows or rejects", s.Names.Name(order), s.Name)
}
