package diff

import (
	"context"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/wire"
)

// facts are the worths of the rows that may be in a changed match, by their first records.
type facts struct {
	sorter *exchange.Sorter
	wanted exchange.Bloom
	buffer []byte
}

func (f *facts) wants(first record) bool { return f.wanted.MayHave(first.print()) }

// add takes a row as one result has it, with the sum of its records' prints.
func (f *facts) add(v *version, first record, prints uint64, w worth) {
	if w.amount != nil {
		f.buffer = appendWorth(wire.AppendNumber(f.buffer[:0], column.Int128{Lo: prints}), w)
		f.sorter.Add(first.line, column.Int(first.nth), int64(v.index), "", column.String(f.buffer))
	}
}

func appendWorth(dst []byte, w worth) []byte {
	if w.amount == nil {
		return wire.AppendText(wire.AppendText(dst, ""), "")
	}
	return wire.AppendText(wire.AppendText(dst, w.String()), w.currency)
}

func readWorth(in *wire.Reader) worth { return worth{parseAmount(in.Text()), in.Text()} }

// valuation has the amounts of the changed matches. A match has its own result's amount for its rows, or
// else borrows the other's for the very same records. What is borrowed must then fit its own result's figures.
type valuation struct {
	*comparison
	worths    *exchange.Sorted // by match
	mayBorrow [2]bool          // by side
	signs     [2]map[string]int
	obstacles []string // to reading the inputs again
}

// value takes amounts from the results' own tables, and goes back to the inputs only if those fall short.
func (c *comparison) value(ctx context.Context) *valuation {
	v := &valuation{comparison: c, signs: [2]map[string]int{c.versions[older].signs(), c.versions[newer].signs()}}
	if c.matches.Len() == 0 {
		return v
	}
	f := &facts{sorter: c.newSorter(), wanted: exchange.NewBloom(int64(c.records.Len()), c.options.Memory/32)}
	c.eachRecord(func(r record, o [2]outcome) {
		if o[older].state == matched || o[newer].state == matched {
			f.wanted.Add(r.print())
		}
	})
	shares, worths := c.newSorter(), c.newSorter()
	for _, again := range []bool{false, true} {
		replayed := false
		f.sorter.Reset()
		for _, version := range c.versions {
			var done [2]bool
			if again {
				done = v.replay(ctx, version, f)
			}
			for side := range done {
				if replayed = replayed || done[side]; !done[side] && version.hasAmounts(side) {
					c.readTables(version, side, f)
				}
			}
		}
		if again && !replayed {
			break
		}
		if v.addUp(v.share(f.sorter.Sort(), shares), worths); again || v.isComplete() {
			break
		}
	}
	return v
}

// share gives each row's worth to the matches that hold its first record.
func (v *valuation) share(rows *exchange.Sorted, shares *exchange.Sorter) *exchange.Sorted {
	shares.Reset()
	i := 0
	v.eachRecord(func(r record, outcomes [2]outcome) {
		for ; i < rows.Len() && recordAt(rows, i).compare(r) <= 0; i++ {
			for _, o := range outcomes {
				if o.state == matched && recordAt(rows, i) == r {
					shares.Add(uint64(o.match), column.Int(int64(r.side())), rows.At(i).Order, "", rows.Body(i))
				}
			}
		}
	})
	return shares.Sort()
}

// portion adds up the rows that one result has for one side of a match.
type portion struct {
	worth
	prints uint64
	mixed  bool
}

func (p *portion) add(in wire.Reader) {
	p.prints += in.Number().Lo
	if w := readWorth(&in); p.amount == nil {
		p.worth = w
	} else {
		p.amount.add(w.amount, 1)
		p.mixed = p.mixed || w.currency != p.currency
	}
}

// addUp finds the worth of each match, and whether what was borrowed accounts for the change in the matched amounts.
func (v *valuation) addUp(shares *exchange.Sorted, worths *exchange.Sorter) {
	worths.Reset()
	change, gaps, i := [2]money{{}, {}}, [2]bool{}, 0
	for number := 0; number < v.matches.Len() && v.goesOn(); number++ {
		var portions [2][2]portion
		for ; i < shares.Len() && shares.At(i).Hash == uint64(number); i++ {
			e := *shares.At(i)
			portions[e.Value.Lo][e.Order].add(wire.Reader(own(shares, i)))
		}
		m := v.match(number)
		v.buffer = v.buffer[:0]
		for side, prints := range m.prints {
			var found worth
			borrowed := false
			for _, from := range [2]int{1 - m.version, m.version} {
				if p := portions[side][from]; p.prints == prints && !p.mixed && v.versions[m.version].needsAmount(&m, side) {
					found, borrowed = p.worth, from != m.version
				}
			}
			if found.amount != nil {
				change[side].addSigned(found.currency, found.amount, 2*m.version-1)
			} else if v.versions[m.version].lacks(&m, side, found) {
				gaps[side] = true
			}
			v.buffer = appendWorth(wire.AppendBool(v.buffer, borrowed), found)
		}
		worths.Add(uint64(number), column.Int128{}, 0, "", column.String(v.buffer))
	}
	v.worths = worths.Sort()
	was, now := v.versions[older], v.versions[newer]
	for side := range change {
		accounted := now.money(side, matchedAmount).minus(was.money(side, matchedAmount)).minus(change[side]).isZero()
		sameTotal := now.money(side, totalAmount).minus(was.money(side, totalAmount)).isZero()
		v.mayBorrow[side] = v.alike[side] && (sameTotal && (accounted || gaps[side]) || accounted && !gaps[side])
	}
}

func (v *valuation) isComplete() bool {
	for number := 0; number < v.matches.Len() && v.goesOn(); number++ {
		m := v.match(number)
		for side, w := range v.of(number, &m) {
			if v.versions[m.version].lacks(&m, side, w) {
				return false
			}
		}
	}
	return true
}

// of returns the worth of each side of a match.
func (v *valuation) of(number int, m *match) (w [2]worth) {
	var borrowed [2]bool
	in := wire.Reader(own(v.worths, number))
	for side := range w {
		if borrowed[side], w[side] = in.Bool(), readWorth(&in); borrowed[side] && !v.mayBorrow[side] {
			w[side] = worth{}
		}
	}
	if borrowed == [2]bool{} && (w[0].amount == nil) == (w[1].amount == nil) {
		return w
	}
	difference, sign := parseAmount(m.difference), v.signs[m.version][m.pass]
	if difference == nil || sign == 0 || m.cells[0] == "" || m.cells[1] == "" {
		return w
	}
	if w[0].amount != nil && w[1].amount != nil && !w[0].plus(w[1].amount, sign).equals(difference) {
		for side := range w {
			if borrowed[side] {
				w[side] = worth{}
			}
		}
	}
	// The difference gives either side from the other.
	switch version := v.versions[m.version]; {
	case w[0].amount == nil && w[1].amount != nil:
		w[0] = version.inCurrency(0, difference.plus(w[1].amount, -sign), w[1].currency)
	case w[1].amount == nil && w[0].amount != nil:
		w[1] = version.inCurrency(1, new(amount).add(difference.plus(w[0].amount, -1), sign), w[0].currency)
	}
	return w
}

// inCurrency gives an amount of one side its currency, from that of its counterpart.
func (v *version) inCurrency(side int, a *amount, counterpart string) worth {
	switch currencies := v.sides[side].ByCurrency; {
	case len(currencies) == 0:
		return worth{a, ""}
	case len(v.sides[1-side].ByCurrency) > 0:
		return worth{a, counterpart}
	case len(currencies) == 1:
		for currency := range currencies {
			return worth{a, currency}
		}
	}
	return worth{}
}
