// Package pricing works out what matched rows are owed under some terms.
//
// What a row is owed depends on that row alone, and never on the others or on when it is asked.
package pricing

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// Block is some matched rows of one business date.
type Block struct {
	*kept.Rows
	Series *books.Series
	Date   string
	// MatchedOn is by row, and Selected are the rows to price, ascending.
	MatchedOn []string
	Selected  []int32
}

// Priced is what a row is owed.
type Priced struct {
	Source    *terms.Source // nil if none takes the row
	Reference string
	Legs      []ledger.Leg

	payer, payee, currency, date string
	day                          int64
	digits                       int
	refund                       bool
	amount                       money.Amount // without its sign
	sale                         money.Amount // of which it is a refund; zero if that is not known
}

// Pricer prices one block after another. It serves one goroutine.
//
// Its steps work a rule at a time, over all the rows. The first fault stays in err, and
// from then on no step has any rows.
type Pricer struct {
	terms  *terms.Terms
	routes *ledger.Routes

	block    Block
	rows     []Priced
	facts    column.Batch
	scope    scope
	compiled map[*terms.Expr]*expr.Expr
	eval     expr.Evaluator
	dates    map[int64]string
	parts    []money.Amount
	err      error
}

// New returns a pricer whose legs have the numbers of routes.
func New(t *terms.Terms, routes *ledger.Routes) *Pricer {
	return &Pricer{terms: t, routes: routes, scope: scope{References: t.References}, dates: map[int64]string{}}
}

// Price returns, by row, what the sources make of a block. The result lasts until the next.
func (p *Pricer) Price(b Block, sources []*terms.Source) ([]Priced, error) {
	p.start(b)
	p.scope.facts = terms.Facts[:terms.SourceFacts]
	for _, s := range sources {
		p.take(s)
	}
	taken := p.filter(b.Selected, func(r *Priced) bool { return r.Source != nil })
	p.scope.facts = terms.Facts
	for _, f := range p.terms.Fees {
		p.fee(f, taken)
	}
	applied := map[string][]int32{}
	for _, s := range p.terms.Splits {
		p.split(s, p.applies(&s.Rule, taken, applied))
	}
	clear(applied)
	for _, h := range p.terms.Holdbacks {
		p.hold(h, p.applies(&h.Rule, taken, applied))
	}
	return p.rows, p.err
}

func (p *Pricer) start(b Block) {
	if old := p.scope.shape; old == nil || old.Side != b.Shape.Side || !slices.Equal(old.Fields, b.Shape.Fields) {
		p.compiled = map[*terms.Expr]*expr.Expr{}
	}
	n := b.Fields.Len
	p.block, p.scope.shape, p.err = b, b.Shape, nil
	p.eval.Reset()
	p.rows = slices.Grow(p.rows[:0], n)[:n]
	p.facts.Shape(n, factCount)
	for slot, t := range factTypes {
		p.facts.Cols[slot].Reset(t, n)
	}
	for i := range p.rows {
		p.rows[i] = Priced{Legs: p.rows[i].Legs[:0]}
	}
	facts, on := p.facts.Cols, b.Date
	day, _ := column.ParseDate(b.Date) // the books' dates are sound
	onDay := day
	for _, i := range b.Selected {
		if b.MatchedOn[i] != on {
			on = b.MatchedOn[i]
			onDay, _ = column.ParseDate(on)
		}
		facts[factPlan].Texts[i], facts[factPartition].Texts[i] = b.Series.Plan, b.Series.Partition
		facts[factBusinessDate].Ints[i], facts[factMatchedOn].Ints[i] = day, onDay
	}
}

// fail notes a fault of the terms that shows on row i.
func (p *Pricer) fail(at fault.Place, i int32, problem, mend string) {
	if b := &p.block; p.err == nil {
		p.err = &fault.Error{Place: at, Mend: mend,
			Problem: fmt.Sprintf("%s, for line %s of %s in %s on %s", problem, fault.Shorten(b.Name(int(i)), 40), b.Shape.Side, b.Series, b.Date)}
	}
}

func (p *Pricer) filter(rows []int32, keep func(*Priced) bool) []int32 {
	if p.err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(rows), func(i int32) bool { return !keep(&p.rows[i]) })
}

// values returns nil if there are no rows or there is a fault. Typing waits until then, so that
// a rule may read a field that the plan gained on the day when the rule came into force.
func (p *Pricer) values(e *terms.Expr, rows []int32) *column.Vector {
	if p.err != nil || len(rows) == 0 {
		return nil
	}
	compiled := p.compiled[e]
	if compiled == nil {
		var err *fault.Error
		if compiled, err = p.scope.compile(e); err != nil {
			err.Problem += fmt.Sprintf(", for %s on %s", p.block.Series, p.block.Date)
			p.err = err
			return nil
		}
		p.compiled[e] = compiled
	}
	v := p.eval.Eval(compiled, expr.Input{inFields: &p.block.Fields, inFacts: &p.facts}, rows)
	if len(p.eval.Failures) > 0 {
		f := p.eval.Failures[0]
		p.fail(e.Place, f.Row, f.Problem, f.Mend)
		return nil
	}
	return v
}

// required is values for an expression that may not be null.
func (p *Pricer) required(e *terms.Expr, rows []int32) *column.Vector {
	v := p.values(e, rows)
	for _, i := range rows {
		if v != nil && (v.IsNull(int(i)) || v.Type.Kind == column.Text && v.Texts[i] == "") {
			p.fail(e.Place, i, e.Key+" is empty", "give it a default with coalesce, or leave such rows out with when")
			return nil
		}
	}
	return v
}

// where returns the rows that meet a condition, which may be nil.
func (p *Pricer) where(e *terms.Expr, rows []int32) []int32 {
	if e == nil {
		return rows
	}
	v := p.values(e, rows)
	if v == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(rows), func(i int32) bool { return v.IsNull(int(i)) || v.Ints[i] == 0 })
}

// spelled returns some values as text, by row.
func (p *Pricer) spelled(v *column.Vector, rows []int32) []string {
	if v == nil {
		return nil
	}
	if v.Type.Kind == column.Text && len(v.Nulls) == 0 {
		return v.Texts
	}
	texts := make([]string, len(p.rows))
	var buffer []byte
	for _, i := range rows {
		buffer = v.Append(buffer[:0], int(i))
		texts[i] = p.eval.Texts().Keep(buffer)
	}
	return texts
}

func (p *Pricer) parties(e *terms.Expr, rows []int32) []string {
	return p.spelled(p.required(e, rows), rows)
}

func decimalAt(v *column.Vector, i int32) money.Decimal {
	return money.Decimal{Units: v.Number(int(i)), Scale: int(v.Type.Scale)}
}

func (p *Pricer) dateOf(day int64) string {
	date, known := p.dates[day]
	if !known {
		date = string(column.Value{Number: column.Int(day)}.Append(nil, dateType))
		p.dates[day] = date
	}
	return date
}

// owe adds a leg to row i, unless it would change nothing.
func (p *Pricer) owe(at fault.Place, i int32, route ledger.Route, a money.Amount, due string) {
	r := &p.rows[i]
	if a.IsZero() || route.From == route.To && (route.Kind == ledger.Split || route.Kind == ledger.Held) {
		return
	}
	if route.Currency = r.currency; route.Kind != ledger.Volume {
		route.Via = r.payer
	}
	n, err := p.routes.Number(route)
	if err != nil {
		e := fault.In(err)[0]
		p.fail(at, i, e.Problem, e.Mend)
		return
	}
	r.Legs = append(r.Legs, ledger.Leg{Route: n, Amount: a, Due: due})
}
