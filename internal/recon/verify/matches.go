package verify

import (
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/wire"
)

// matchReader returns what takes in the lines of matches.csv.
func (a *audit) matchReader() func(c *checker, cells []string, line int64) [2]int64 {
	passes, lastLine := map[string]int{}, int64(1)
	for i, pass := range a.Plan.Passes {
		passes[result.Unguarded(pass.Name)] = i
	}
	return func(c *checker, cells []string, line int64) [2]int64 {
		if lastLine++; line != lastLine {
			c.wrong(matchesName, lastLine, "this line is not a match")
			lastLine = line
		}
		index, known := passes[result.Unguarded(cells[0])]
		pass := a.Plan.Passes[index]
		switch {
		case !known || !result.Lists(cells[0], pass.Name):
			c.wrong(matchesName, line, "the plan has no pass %s", fault.Quote(cells[0]))
		case pass.Suggest:
			c.wrong(matchesName, line, "the pass %s only suggests, and matches nothing", fault.Quote(pass.Name))
		default:
			c.record = append(wire.AppendInt(c.record[:0], index), cells[3]...)
			a.matches.Add(c.ID, exchange.Position{Order: line}, c.record)
		}
		var first [2]int64
		c.record = wire.AppendInt(c.record[:0], index)
		for i, s := range a.sides {
			if cell := cells[1+i]; cell != "" {
				first[i] = c.claimAll(s, cell, claim{kind: matched, line: line, body: c.packed()})
			}
		}
		if cells[1] == "" {
			first[plan.Left] = a.sides[plan.Left].Names.Last + 1 // offsets of the right side come last
		}
		return first
	}
}

// member is a row on its way to its match.
type member struct {
	amount   column.Value
	currency string
	facts    wire.Reader // in a pass with groups; see groupFacts
	record   string
}

// sendMembers sends the matched rows of a batch to their matches.
func (c *checker) sendMembers(b *batch) {
	facts := c.groupFacts(b)
	for i, f := range b.fates {
		if f.kind != matched {
			continue
		}
		amount, currency := b.money(i)
		c.record = wire.AppendText(appendValue(c.record[:0], amount), currency)
		c.record = append(wire.AppendText(c.record, column.String(facts[i])), b.records[i]...)
		c.matches.Add(c.ID, exchange.Position{Order: f.line, Second: 1 + int64(b.side.Index), Third: f.order}, c.record)
	}
}

func appendValue(dst []byte, v column.Value) []byte {
	return wire.AppendNumber(wire.AppendBool(dst, v.Null), v.Number)
}

func readValue(in *wire.Reader) column.Value {
	return column.Value{Null: in.Bool(), Number: in.Number()}
}

// match is a line of matches.csv, and its rows.
type match struct {
	*exchange.Sorted
	line       int64
	index      int
	pass       *plan.Pass
	from, rows [2]int // each side's stretch of the sorted members
}

// member returns a row of one side, which lasts until the next.
func (m *match) member(side, i int) member {
	in := wire.Reader(m.Body(m.from[side] + i))
	row := member{amount: readValue(&in), currency: in.Text(), facts: wire.Reader(in.Text())}
	row.record = string(in)
	return row
}

func (a *audit) checkMatches() error {
	return a.each(a.matches.Partitions(), func(c *checker, p int) {
		sorted := a.matches.Sort(p, &c.Reader, c.Sorter)
		for next := 0; next < sorted.Len() && a.Store.Err() == nil; {
			m := match{Sorted: sorted, line: sorted.At(next).Position().Order}
			for ; next < sorted.Len() && sorted.At(next).Position().Order == m.line; next++ {
				if side := sorted.At(next).Position().Second - 1; side >= 0 {
					m.from[side], m.rows[side] = next-m.rows[side], m.rows[side]+1
					continue
				}
				in := wire.Reader(sorted.Body(next))
				m.index = int(in.Int())
				m.pass, c.text = a.Plan.Passes[m.index], append(c.text[:0], in...)
			}
			if m.pass != nil && c.checkShape(&m) {
				c.checkMoney(&m, column.String(c.text))
				c.checkConditions(&m)
			}
		}
		for i := range c.judged {
			c.judge(&c.judged[i])
		}
	})
}

// checkShape reports whether a match has as many rows as its pass allows.
func (c *checker) checkShape(m *match) bool {
	for i, s := range c.sides {
		least, most, allowed := 1, 1, "one"
		switch pass := m.pass; {
		case pass.Offset == s.Side.Side:
			least, most, allowed = 2, 2, "two"
		case pass.Offset != nil:
			least, most, allowed = 0, 0, "none"
		case pass.Many[i] && pass.Subset != nil:
			most, allowed = pass.Subset.Most, "1 to "+strconv.Itoa(pass.Subset.Most)
		case pass.Many[i]:
			most, allowed = m.rows[i], "at least one"
		}
		if m.rows[i] < least || m.rows[i] > most {
			c.wrong(matchesName, m.line, "the rows of %s in this match number %d, and the pass %s takes %s", s.Name, m.rows[i], fault.Quote(m.pass.Name), allowed)
			return false
		}
	}
	return true
}

// checkMoney checks a match's difference, and books its amounts.
func (c *checker) checkMoney(m *match, cell string) {
	var amounts [2]column.Value
	var currencies [2]string
	for i, s := range c.sides {
		var total column.Total
		for r := range m.rows[i] {
			row := m.member(i, r)
			if total.Add(row.amount.Number); r == 0 {
				currencies[i] = strings.Clone(row.currency) // that the others share it is checked with the conditions
			}
		}
		sum, fits := total.Value()
		amounts[i] = column.Value{Number: sum, Null: s.Amount == nil || !fits}
	}
	for i, s := range c.sides {
		if s.Currency == nil || m.rows[i] == 0 {
			currencies[i] = currencies[1-i]
		}
	}
	want, in := c.record[:0], ofAlike
	if currencies[plan.Left] != currencies[plan.Right] {
		in = ofCrossed
	} else if !amounts[plan.Left].Null && !amounts[plan.Right].Null {
		difference, scale := c.difference(amounts, m.pass.Opposite)
		if want = column.AppendNumber(want, difference, scale); difference != (column.Int128{}) {
			c.books.count(account{ofUnequal, 0, m.index}, 1)
		}
	}
	if c.record = want; cell != string(want) {
		c.wrong(matchesName, m.line, "difference is %s, and should be %s", fault.Quote(cell), fault.Quote(string(want)))
	}
	for i, s := range c.sides {
		// Rows that cancel have no counterpart whose currency they could take.
		if m.rows[i] == 0 || m.pass.Offset != nil && s.Currency == nil && c.sides[1-i].Currency != nil {
			amounts[i].Null = true
		}
		c.books.add(account{in, i, m.index}, currencies[i], 1, amounts[i])
	}
}

func (c *checker) difference(amounts [2]column.Value, opposite bool) (_ column.Int128, scale int) {
	scales := [2]int{int(c.sides[plan.Left].Amount.Type.Scale), int(c.sides[plan.Right].Amount.Type.Scale)}
	scale = max(scales[0], scales[1])
	// A run stops at a difference that does not fit.
	left, _ := amounts[plan.Left].Number.Shift(scale - scales[plan.Left])
	right, _ := amounts[plan.Right].Number.Shift(scale - scales[plan.Right])
	if opposite {
		return left.Add(right), scale
	}
	return left.Sub(right), scale
}
