package pricing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// The columns of the facts, in the order of terms.Facts.
const (
	factPlan = iota
	factPartition
	factBusinessDate
	factMatchedOn
	factPayer
	factPayee
	factCurrency
	factDate
	factRefund
	factAmount
	factCount
)

// The batches of an expression's input.
const (
	inFields = iota
	inFacts
)

// amountDigits are enough for the minor unit of any currency.
const amountDigits = 4

var (
	textType, dateType, truthType = column.Type{Kind: column.Text}, column.Type{Kind: column.Date}, column.Type{Kind: column.Boolean}

	factTypes = [factCount]column.Type{textType, textType, dateType, dateType, textType, textType, textType, dateType, truthType, column.DecimalType(amountDigits)}
)

// scope resolves names for the rows of one shape.
type scope struct {
	terms.References
	shape *kept.Shape
	facts []string
}

func (s scope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	if qualifier != "" && qualifier != s.shape.Side {
		return 0, 0, t, &expr.Error{Problem: fmt.Sprintf("these are rows of %s, not of %s", s.shape.Side, fault.Quote(qualifier)), Mend: "read only the side that the source names"}
	}
	if slot = slices.Index(s.facts, name); slot >= 0 && qualifier == "" {
		return inFacts, slot, factTypes[slot], nil
	}
	if slot = s.shape.Slot(name); slot >= 0 {
		return inFields, slot, s.shape.Fields[slot].Type, nil
	}
	known := slices.Clone(s.facts)
	for _, f := range s.shape.Fields {
		known = append(known, f.Name)
	}
	return 0, 0, t, &expr.Error{Problem: fmt.Sprintf("%s has no field %s", s.shape.Side, fault.Quote(name)), Mend: fault.DidYouMean(name, known)}
}

func (s scope) Param(name string) (column.Value, column.Type, *expr.Error) {
	return column.Value{}, column.Type{}, &expr.Error{Problem: "terms have no values such as :" + name, Mend: "write business_date or partition, without a colon"}
}

func (s scope) Unknown() {}

// compile types an expression for the scope's rows.
func (s scope) compile(e *terms.Expr) (*expr.Expr, *fault.Error) {
	refuse := func(problem, mend string) (*expr.Expr, *fault.Error) {
		return nil, &fault.Error{Place: e.Place, Problem: fmt.Sprintf("%s, in `%s`", problem, fault.Shorten(e.Text, 240)), Mend: mend}
	}
	switch {
	case e.Listed && s.shape.Slot(e.Text) >= 0:
		return refuse(fmt.Sprintf("%s is both a party and a field of %s", fault.Quote(e.Text), s.shape.Side),
			fmt.Sprintf("write '%s' for the party, or %s.%[1]s for the field", e.Text, s.shape.Side))
	case e.Parsed == nil && e.Role == terms.Number:
		return expr.Constant(column.Value{Number: e.Value.Units}, column.DecimalType(e.Value.Scale)), nil
	case e.Parsed == nil:
		return expr.Constant(column.Value{Text: e.Text}, textType), nil
	}
	want, exact := map[terms.Role]column.Type{terms.Condition: truthType, terms.Date: dateType, terms.Currency: textType}[e.Role]
	if e.Role == terms.Party || e.Role == terms.Anything {
		want = textType
	}
	checked, errs := expr.CheckAs(e.Parsed, s, want)
	switch {
	case len(errs) > 0 && e.Role == terms.Party:
		return refuse(errs[0].Problem, cmp.Or(errs[0].Mend, "if it is a party, list it under parties or put it in single quotes"))
	case len(errs) > 0:
		return refuse(errs[0].Problem, cmp.Or(errs[0].Mend, "name one of the side's fields after cleaning"))
	case exact && checked.Type != want, e.Role == terms.Number && !checked.Type.IsNumber():
		return refuse(fmt.Sprintf("%s must be %s, but this is %s", e.Key, e.Role, checked.Type), "change it, or convert it with cast")
	}
	return checked, nil
}

// Check reports every expression of a source, and of the rules, that does not fit a shape.
func Check(t *terms.Terms, s *terms.Source, shape *kept.Shape) (faults fault.List) {
	check := func(facts []string, exprs ...*terms.Expr) {
		for _, e := range exprs {
			if e == nil {
				continue
			}
			if _, err := (scope{t.References, shape, facts}).compile(e); err != nil {
				faults = append(faults, err)
			}
		}
	}
	check(terms.Facts[:terms.SourceFacts], s.When, s.Payer, s.Payee, s.Amount, s.Currency, s.Date, s.Refund, s.SaleAmount, s.Reference)
	check(terms.Facts, t.Rules...)
	if s.Amount == nil && shape.Amount.Kind == column.None {
		faults = append(faults, noAmount(s))
	}
	return faults
}

func noAmount(s *terms.Source) *fault.Error {
	return &fault.Error{Place: s.Place, Problem: fmt.Sprintf("the plan gives %s no amount", s.Side), Mend: "add amount: to this source"}
}
