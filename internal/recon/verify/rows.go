package verify

import (
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
)

// batch is some cleaned rows of one side, and what the result says became of them.
type batch struct {
	*column.Batch
	side                *side
	all                 []int32
	amounts, currencies *column.Vector // nil if the side has none
	records             []string       // the fields that conditions read
	fates               []fate
	facts               [][]byte
}

// fate is the claim that accounts for a row.
type fate struct {
	claim
	pass   int  // that matched it; past the last for any other row
	reason int  // of a break
	held   bool // out of every pass, by the books
}

func (b *batch) order(i int) int64   { return b.Cols[b.side.Program.Order].Ints[i] }
func (b *batch) others(i int) string { return b.Cols[b.side.Program.Others].Texts[i] }

func (b *batch) money(i int) (amount column.Value, currency string) {
	if amount.Null = true; b.amounts != nil {
		amount = b.amounts.Value(i)
	}
	if b.currencies != nil {
		currency = b.currencies.Value(i).Text
	}
	return amount, currency
}

func (c *checker) checkRows(s *side, rows *column.Batch, claims *cursor) {
	defer c.eval.Reset()
	b := &c.batch
	b.Batch, b.side, b.all, b.fates = rows, s, column.AllRows(b.all, rows.Len), column.Sized(b.fates, rows.Len)
	eval := func(e *expr.Expr) *column.Vector {
		if e == nil {
			return nil
		}
		return c.eval.Eval(e, replay.Both(rows), b.all)
	}
	b.amounts, b.currencies = eval(s.Amount), eval(s.Currency)
	b.records = c.encoder.Encode(s.layout, s.layout.Leading(), rows, b.all)
	for i := range b.Len {
		c.passOver(s, claims, b.order(i))
		c.checkRow(b, i, claims)
	}
	c.sendMembers(b)
	c.sendFree(b)
	c.sendBreakKeys(b)
}

func (c *checker) checkRow(b *batch, i int, claims *cursor) {
	s, f, order := b.side, &b.fates[i], b.order(i)
	*f = fate{claim: claim{kind: unlisted}, pass: len(c.Plan.Passes)}
	var description claim
	for k, ok := claims.upTo(order); ok; k, ok = claims.upTo(order) {
		switch {
		case k.kind == named:
			c.sendCounterpart(b, i, k)
		case k.kind == described && description.order != 0:
			c.listedTwice(s, description, k)
		case k.kind == described:
			description = k
			c.checkDescribed(b, i, k)
		case f.kind != unlisted:
			c.listedTwice(s, f.claim, k)
		default:
			f.claim = k
			c.checkFate(b, i)
		}
	}
	if f.kind == unlisted {
		c.listedNowhere(s, order)
	} else if f.kind == matched && description.order == 0 && c.describes {
		c.wrong(matchesName, f.line, "%s has no line for the row %s", c.table(s, described), s.Names.Name(order))
	}
	if others := b.others(i); others != "" {
		c.Lister.Each(others, func(other int64) { c.expect(s, other, f.kind, f.first, "") })
	}
}

func (c *checker) checkFate(b *batch, i int) {
	s, f := b.side, &b.fates[i]
	amount, currency := b.money(i)
	records, rule := row.Count(b.others(i)), -1
	c.books.add(account{ofTable, s.Index, int(f.kind)}, currency, records, amount)
	if f.kind == matched {
		f.pass = int(f.body.Int())
		return
	}
	wrong := func(problem string, args ...any) {
		c.wrong(c.table(s, f.kind), f.line, "record %s of %s "+problem, append([]any{s.Names.Name(f.order), s.Name}, args...)...)
	}
	if s.Program.HasOptional() && !b.Cols[s.Program.Optional].IsNull(i) {
		rule = int(b.Cols[s.Program.Optional].Ints[i])
	}
	switch {
	case f.first != f.order:
		wrong("is listed with %s, but no rule merges them", s.Names.Name(f.first))
	case f.kind == rejected:
		wrong("is rejected, but nothing is wrong with it")
	case f.kind == dropped && rule < 0:
		wrong("is dropped, but no rule drops it")
	case f.kind == dropped:
		c.checkCell(s, f.claim, "rule", f.body.Text(), s.Program.Droppers[rule].Text)
		c.books.add(account{ofRule, s.Index, rule}, currency, records, amount)
	default:
		if c.checkBreak(b, i); rule >= 0 && !f.held && !c.mayHaveDisagreed(f, len(c.Plan.Passes)) {
			wrong("belongs in %s, by the rule `%s`", c.table(s, dropped), s.Program.Droppers[rule].Text)
		}
	}
}

// The reasons for a break, in the summary's order.
var reasons = []string{"ambiguous", "counterpart_taken", "differs", "no_counterpart"}

const ambiguous, counterpartTaken, differs, noCounterpart = 0, 1, 2, 3

// mayHaveDisagreed reports whether a row may be a break that one of the first so many passes used up, for failing agree.
func (a *audit) mayHaveDisagreed(f *fate, passes int) bool {
	return f.kind == unmatched && f.reason == differs && slices.ContainsFunc(a.Plan.Passes[:passes], func(p *plan.Pass) bool { return len(p.Agree) > 0 })
}

func (c *checker) checkBreak(b *batch, i int) {
	s, f := b.side, &b.fates[i]
	reason, counterpart, detail := f.body.Text(), f.body.Text(), f.body.Text()
	c.checkFields(b, i, f.claim)
	wrong := func(problem string, args ...any) { c.wrong(c.table(s, unmatched), f.line, problem, args...) }
	cancels := func(p *plan.Pass) bool { return p.Offset == s.Side.Side && p.SkipAmbiguous }
	switch f.reason = slices.Index(reasons, reason); {
	case f.reason < 0:
		wrong("%s is not a reason for a break", fault.Quote(reason))
		return
	case replay.IsHeld(reason, detail) && counterpart == "" && c.Summary.Date != "": // books need a date
		f.held = true
		c.books.count(account{ofHeld, s.Index, 0}, 1)
	case f.reason == noCounterpart && counterpart+detail != "":
		wrong("the reason is %s, so there should be no counterpart and no detail", reason)
	case counterpart != "":
		c.sendBreak(b, i, detail, counterpart)
	case f.reason != noCounterpart && (f.reason != ambiguous || !slices.ContainsFunc(c.Plan.Passes, cancels)):
		wrong("the reason is %s, so there should be a counterpart", reason)
	}
	amount, currency := b.money(i)
	c.books.add(account{ofReason, s.Index, f.reason}, currency, 1, amount)
	c.offerLarge(b, i)
}

// checkDescribed checks a line of matched-<side>.csv.
func (c *checker) checkDescribed(b *batch, i int, k claim) {
	s, f := b.side, &b.fates[i]
	if f.kind != matched {
		c.wrong(c.table(s, k.kind), k.line, "the row %s of %s is in no match", s.Names.Name(k.order), s.Name)
		return
	}
	c.checkCell(s, k, "match", k.body.Text(), strconv.FormatInt(f.line-1, 10))
	c.checkCell(s, k, "pass", k.body.Text(), c.Plan.Passes[f.pass].Name)
	if !c.isRow(k.body.Text(), k.order, b.others(i)) {
		c.wrong(c.table(s, k.kind), k.line, "lines should be %s", s.Names.Brief(&c.Lister, k.order, b.others(i)))
	}
	c.checkFields(b, i, k)
}

// checkFields compares the rest of a claim's cells with a row's fields.
func (c *checker) checkFields(b *batch, i int, k claim) {
	for slot, field := range b.side.Fields {
		v, cell := &b.Cols[slot], k.body.Text()
		c.text = v.Append(c.text[:0], i)
		if want := column.String(c.text); !spells(cell, want, v.Type.Kind == column.Text) {
			c.wrongCell(b.side, k, field.Name, cell, want)
		}
	}
}

// spells reports whether a cell holds a value. Only text is kept from being a formula.
func spells(cell, value string, isText bool) bool {
	if isText {
		return result.Lists(cell, value)
	}
	return cell == value
}
