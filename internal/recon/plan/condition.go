package plan

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// conditionScope resolves the names of one condition.
type conditionScope interface {
	expr.Scope
	// isUnsure reports whether it has met a name whose type is not known.
	isUnsure() bool
}

func (p *pairScope) isUnsure() bool { return p.unsure }

// conditions reads one entry of a where, an agree or the key. It gives a
// condition for each part of a top-level and. If ok is false, some are missing
// or could not be classified.
func (l *loader) conditions(n *node, newScope func() conditionScope) (found []*Condition, ok bool) {
	text := l.text(n, "a condition")
	if text == "" {
		return nil, false
	}
	if l.src.splitsNumber(n) {
		l.fail(l.src.place(n.at-1), "this comma splits a number in two", "use a decimal point, as in 0.05, and no thousands marks")
		return nil, false
	}
	parsed, err := expr.Parse(text)
	if !l.report(n, err) {
		return nil, false
	}
	l.warnOfSlips(n, parsed)
	parts := conjuncts(nil, parsed)
	if !l.roomFor(len(parts), n) {
		return nil, false
	}
	ok = true
	for _, part := range parts {
		scope := newScope()
		e, errs := checkCondition(part, scope)
		if !l.report(n, errs...) {
			ok = false
			continue
		}
		l.warnOfPlaceholders(n, e)
		c := &Condition{Expr: e, Kind: General, Summed: hasSum(e), unsure: scope.isUnsure()}
		if len(parts) == 1 {
			c.Origin = l.origin(n)
		} else {
			c.Origin = Origin{Text: oneLine(text[part.Start:part.End]), Place: l.src.within(n, part.Start)}
		}
		if c.unsure {
			ok = false
		} else {
			l.classify(c)
		}
		found = append(found, c)
	}
	return found, ok
}

// roomFor counts conditions, and reports the first that is over the limit.
func (l *loader) roomFor(more int, n *node) bool {
	if l.conditionCount <= maxConditions && l.conditionCount+more > maxConditions {
		l.fail(l.place(n), fmt.Sprintf("the plan has more than %d conditions", maxConditions), "use in (…) for a long list of values")
	}
	l.conditionCount += more
	return l.conditionCount <= maxConditions
}

func conjuncts(into []*expr.Expr, e *expr.Expr) []*expr.Expr {
	if e.Op != expr.And {
		return append(into, e)
	}
	for _, arg := range e.Args {
		into = conjuncts(into, arg)
	}
	return into
}

// classify works out how a condition can be searched. General is always right,
// only slower, so it is what remains whenever a rewrite is in doubt.
func (l *loader) classify(c *Condition) {
	switch sides := reads(c.Expr); {
	case sides != readsBoth:
		c.Kind = Filter
		if sides == readsRight {
			c.Side = Right
		}
	case asEquality(c), l.asTolerance(c):
		for _, shown := range c.Shown {
			shown[0] = asWritten(shown[0])
		}
		return
	case asPercentage(c), asContains(c), l.asSimilar(c):
		return
	default:
		c.Kind = General
		l.warnOfSignedDivisor(c)
	}
	c.show(c.Expr, map[string]bool{})
}

// show collects the largest values of one side each that a condition reads.
func (c *Condition) show(e *expr.Expr, seen map[string]bool) {
	sides := reads(e)
	if sides == readsNeither {
		return
	}
	if sides == readsBoth || e.Type.Kind == column.Boolean && e.Op != expr.Field {
		for _, arg := range e.Args {
			c.show(arg, seen)
		}
		return
	}
	if id := fingerprint(e); !seen[id] {
		seen[id] = true
		side := Left
		if sides == readsRight {
			side = Right
		}
		c.Shown[side] = append(c.Shown[side], asWritten(e))
	}
}

func asEquality(c *Condition) bool {
	e := c.Expr
	if e.Op != expr.Eq && e.Op != expr.NotDistinct {
		return false
	}
	left, right := e.Args[0], e.Args[1]
	if reads(left) == readsRight {
		left, right = right, left
	}
	var d difference
	var ok bool
	switch {
	case reads(left) == readsLeft && reads(right) == readsRight:
		d.operands, ok = alike(left, right)
		d.shown = [2][]*expr.Expr{{unsigned(left)}, {unsigned(right)}}
	case e.Op == expr.Eq && (isQuantity(left.Type) || isInstant(left.Type)):
		// Moving terms across would change which nulls "is not distinct from" meets.
		d, ok = separate(terms(terms(nil, left, 1, oneSided), right, -1, oneSided))
	}
	if ok {
		c.Kind, c.Operands, c.Shown, c.NullsEqual = Equality, d.operands, d.shown, e.Op == expr.NotDistinct
	}
	return ok
}

// CountsDays reports whether a condition compares dates, or their numbers among business days.
func (c *Condition) CountsDays() bool { return c.Shown[Left][0].Type.Kind == column.Date }

// asWritten shows a date in place of its number among business days.
func asWritten(e *expr.Expr) *expr.Expr {
	if e.Op == expr.Call && e.Name == "business_day_number" {
		return e.Args[0]
	}
	return e
}

// unsigned drops an outer minus, so that a = -b shows b as its file has it.
func unsigned(e *expr.Expr) *expr.Expr {
	for e.Op == expr.Neg {
		e = e.Args[0]
	}
	return e
}

func isQuantity(t column.Type) bool { return t.IsNumber() || t.Kind == column.Interval }

// band is a condition of the form low <= sum <= high, with constant bounds.
type band struct {
	sum       *expr.Expr
	low, high *big.Rat
	strict    bool
}

func asBand(e *expr.Expr) (b band, ok bool) {
	switch e.Op {
	case expr.Between:
		b = band{sum: e.Args[0], low: constant(e.Args[1]), high: constant(e.Args[2])}
	case expr.Le, expr.Lt, expr.Ge, expr.Gt:
		distance, bound := e.Args[0], e.Args[1]
		if e.Op == expr.Ge || e.Op == expr.Gt {
			distance, bound = bound, distance
		}
		if distance.Op != expr.Call || distance.Name != "abs" {
			return b, false
		}
		b = band{sum: distance.Args[0], high: constant(bound), strict: e.Op == expr.Lt || e.Op == expr.Gt}
		if b.high != nil {
			b.low = new(big.Rat).Neg(b.high)
		}
	}
	return b, b.low != nil && b.high != nil && isQuantity(b.sum.Type)
}

// constant returns a number's value or an interval's microseconds, or nil.
func constant(e *expr.Expr) *big.Rat {
	if e.Op != expr.Const || e.Value.Null || !isQuantity(e.Type) {
		return nil
	}
	return new(big.Rat).SetFrac(e.Value.Number.Big(), column.Pow10(int(e.Type.Scale)).Big())
}

// widest is the largest bound that pairing takes, in the operands' units.
var widest = column.Pow10(30).Big()

func (l *loader) asTolerance(c *Condition) bool {
	b, ok := asBand(c.Expr)
	if !ok {
		return false
	}
	d, ok := separate(terms(nil, b.sum, 1, oneSided))
	if !ok {
		return false
	}
	// The bounds are in days for dates, and in microseconds for timestamps.
	t := d.operands[Left].Type
	if inMicroseconds := t.Kind == column.Timestamp || t.Kind == column.Interval; inMicroseconds != (b.sum.Type.Kind == column.Interval) {
		return false
	}
	low, high := roundInward(b.low, t, -1, b.strict), roundInward(b.high, t, 1, b.strict)
	if d.sign < 0 {
		low, high = high.Neg(high), low.Neg(low)
	}
	if low.Cmp(high) > 0 {
		l.warn(c.Place, "no pair can meet "+excerpt(c.Text), "put the lower bound first, and leave room between the bounds")
		return false
	}
	lowest := new(big.Int).Neg(widest)
	if low.Cmp(widest) > 0 || high.Cmp(lowest) < 0 {
		return false
	}
	if low.Cmp(lowest) < 0 || high.Cmp(widest) > 0 {
		l.warn(c.Place, excerpt(c.Text)+" is narrowed to 10^30 units of its last decimal place", "use a smaller bound, or round its terms to fewer places")
	}
	c.Kind, c.Operands, c.Shown = Tolerance, d.operands, d.shown
	c.Low, _ = column.FromBig(slices.MaxFunc([]*big.Int{low, lowest}, (*big.Int).Cmp))
	c.High, _ = column.FromBig(slices.MinFunc([]*big.Int{high, widest}, (*big.Int).Cmp))
	return true
}

// roundInward returns the last whole unit of t that an upper bound (direction
// 1) or a lower one (-1) admits.
func roundInward(bound *big.Rat, t column.Type, direction int64, strict bool) *big.Int {
	sign := big.NewInt(direction)
	units := new(big.Int).Mul(bound.Num(), column.Pow10(int(t.Scale)).Big())
	units, rest := units.DivMod(units.Mul(units, sign), bound.Denom(), new(big.Int))
	if strict && rest.Sign() == 0 {
		units.Sub(units, big.NewInt(1))
	}
	return units.Mul(units, sign)
}
