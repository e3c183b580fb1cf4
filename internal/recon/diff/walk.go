package diff

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/wire"
)

// state is what became of a record.
type state uint8

const (
	absent state = iota
	matched
	unmatched
	dropped
	rejected
	states
)

func (s state) String() string {
	return [...]string{"absent", "matched", "break", "dropped", "rejected"}[s]
}

// outcome is a record's in one result.
type outcome struct {
	state
	name, label string // the label is its pass, reason or rule
	match       int
}

// match is a row of matches.csv.
type match struct {
	version          int
	pass, difference string
	cells            [2]string
	prints           [2]uint64
}

// walk reads each table of both results, and sorts the rows that only one of them has.
func (c *comparison) walk() {
	matches, records := c.newSorter(), c.newSorter()
	note := func(v *version, rows *result.Listed, side int, cell string, o outcome) uint64 {
		return v.each(rows, side, cell, func(r record, name string) {
			c.buffer = wire.AppendInt(wire.AppendInt(c.buffer[:0], o.state), o.match)
			c.buffer = wire.AppendText(wire.AppendText(c.buffer, name), result.Unguarded(o.label))
			records.Add(r.line, column.Int(r.nth), int64(v.index), "", column.String(c.buffer))
		})
	}
	number := 0
	c.cancel("matches.csv", 4, func(v *version, cells []string) record {
		if cells[1] == "" {
			return v.first(1, cells[2])
		}
		return v.first(0, cells[1])
	}, func(v *version, rows *result.Listed, cells []string) {
		var prints [2]uint64
		for side := range prints {
			prints[side] = note(v, rows, side, cells[1+side], outcome{state: matched, label: cells[0], match: number})
		}
		c.buffer = wire.AppendText(wire.AppendText(c.buffer[:0], result.Unguarded(cells[0])), cells[3])
		for side, print := range prints {
			c.buffer = wire.AppendNumber(wire.AppendText(c.buffer, result.Unguarded(cells[1+side])), column.Int128{Lo: print})
		}
		matches.Add(uint64(number), column.Int128{}, int64(v.index), "", column.String(c.buffer))
		number++
	})
	for side := range 2 {
		for s, prefix := range [...]string{unmatched: "breaks-", dropped: "dropped-", rejected: "rejects-"} {
			first := func(v *version, cells []string) record { return v.first(side, cells[0]) }
			if prefix != "" {
				c.cancel(prefix+c.versions[older].name(side)+".csv", 2, first, func(v *version, rows *result.Listed, cells []string) {
					note(v, rows, side, cells[0], outcome{state: state(s), label: cells[1]})
				})
			}
		}
	}
	c.matches, c.records = matches.Sort(), records.Sort()
}

// cancel goes through one table of both results in step, and keeps the rows whose first
// columns the other lacks. Should their orders differ it keeps too many, which does no harm.
func (c *comparison) cancel(name string, columns int, first func(*version, []string) record, keep func(*version, *result.Listed, []string)) {
	was, now := c.versions[older].open(name, columns), c.versions[newer].open(name, columns)
	for (was.Cells != nil || now.Cells != nil) && was.Err == nil && now.Err == nil && c.goesOn() {
		order := 0
		switch {
		case was.Cells == nil:
			order = 1
		case now.Cells == nil:
			order = -1
		case slices.Equal(was.Cells[:columns], now.Cells[:columns]) && !c.mayDiffer(was.Cells[:columns]):
			was.Next()
			now.Next()
			continue
		default:
			order = first(c.versions[older], was.Cells).compare(first(c.versions[newer], now.Cells))
		}
		if order <= 0 {
			keep(c.versions[older], was, was.Cells)
			was.Next()
		}
		if order >= 0 {
			keep(c.versions[newer], now, now.Cells)
			now.Next()
		}
	}
	c.fail(cmp.Or(was.Close(), now.Close()))
}

func (r record) compare(other record) int {
	return cmp.Or(cmp.Compare(r.line, other.line), cmp.Compare(r.nth, other.nth))
}

func recordAt(s *exchange.Sorted, i int) record {
	e := s.At(i)
	return record{e.Hash, int64(e.Value.Lo)}
}

// match returns one of those that were kept.
func (c *comparison) match(number int) match {
	in := wire.Reader(own(c.matches, number))
	m := match{version: int(c.matches.At(number).Order), pass: in.Text(), difference: in.Text()}
	for side := range m.cells {
		m.cells[side], m.prints[side] = in.Text(), in.Number().Lo
	}
	return m
}

// own returns a body that outlasts the next call.
func own(s *exchange.Sorted, i int) string {
	if s.Paged() {
		return string(wire.Bytes(s.Body(i)))
	}
	return s.Body(i)
}

// eachRecord visits the records that were kept, with their outcome in each result.
func (c *comparison) eachRecord(visit func(record, [2]outcome)) {
	for i := 0; i < c.records.Len() && c.goesOn(); {
		var outcomes [2]outcome
		r := recordAt(c.records, i)
		for ; i < c.records.Len() && recordAt(c.records, i) == r; i++ {
			in := wire.Reader(own(c.records, i))
			outcomes[c.records.At(i).Order] = outcome{state: state(in.Int()), match: int(in.Int()), name: in.Text(), label: in.Text()}
		}
		visit(r, outcomes)
	}
}
