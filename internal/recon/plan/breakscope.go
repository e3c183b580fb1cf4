package plan

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// The columns of the facts about a break.
const (
	FactAge     = iota // days since its business date
	FactReason         //
	FactPending        //
)

// FactTypes are their types.
var FactTypes = [...]column.Type{{Kind: column.Integer}, {Kind: column.Text}, {Kind: column.Boolean}}

// factNames are those of the columns, and then of the facts that follow from the side.
var factNames = []string{"age", "reason", "pending", "amount", "currency", "side"}

// factQualifier marks a name as a fact even if a field has it too.
const factQualifier = "break"

// breakScope resolves names in a rule for one side's breaks.
type breakScope struct{ *sideScope }

func (s breakScope) isFact(qualifier, name string) bool {
	_, isField := s.slots[name]
	return slices.Contains(factNames, name) && (qualifier == factQualifier || qualifier == "" && !isField)
}

// Field resolves a name that spellOut has left.
func (s breakScope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	own, other := s.side.Name, s.sides[1-s.side.Index].side.Name
	side, slot = s.side.Index, noSlot
	switch fact := slices.Index(factNames, name); {
	case s.isFact(qualifier, name) && fact < len(FactTypes):
		return 1 - side, fact, FactTypes[fact], nil
	case s.isFact(qualifier, name):
		if !s.open && (name == "amount" && s.amount.node == nil || name == "currency" && s.currency.node == nil) {
			err = s.noMoney(name)
		}
	case qualifier == "" || qualifier == own:
		if slot, t, err = s.lookUp(name); err != nil && qualifier == "" {
			err.Mend = s.suggest(name, slices.Concat(s.names, factNames), err.Mend)
		}
	case qualifier == factQualifier:
		err = &expr.Error{Problem: "a break has no " + fault.Quote(name), Mend: s.suggest(name, factNames, "it has "+series(factNames, "and"))}
	case qualifier == other:
		err = &expr.Error{Problem: fmt.Sprintf("a break of %s has no row of %s", own, other), Mend: "read only the fields of the rule's side"}
	default:
		err = s.unknownSide(qualifier, name, []string{own, factQualifier})
	}
	return side, slot, t, err
}

func (s breakScope) noMoney(key string) *expr.Error {
	return &expr.Error{Problem: fmt.Sprintf("%s has no %s", s.side.Name, key), Mend: fmt.Sprintf("add %s: to the side", key)}
}

// spellOut returns a parsed expression with the side's amount, currency and name in place of those facts.
func (s breakScope) spellOut(parsed *expr.Expr) *expr.Expr {
	e := *parsed
	e.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = s.spellOut(arg)
	}
	if e.Op == expr.Field && s.isFact(e.Qualifier, e.Name) {
		if meaning := s.meaningOf(e.Name); meaning != nil {
			return standingFor(parsed, meaning)
		}
	}
	return &e
}

// meaningOf returns a fact as a parsed expression over the side's fields, or nil.
func (s breakScope) meaningOf(fact string) (meaning *expr.Expr) {
	switch currency := s.side.Currency; {
	case fact == "side":
		meaning = expr.Constant(column.Value{Text: s.side.Name}, textType)
	case fact == "amount" && s.side.Amount != nil:
		meaning, _ = s.tree(&s.amount)
	case fact == "currency" && currency != nil && currency.Op == expr.Const:
		meaning = currency
	case fact == "currency" && currency != nil:
		meaning, _ = s.tree(&s.currency)
		meaning = &expr.Expr{Op: expr.Call, Name: "upper", Args: []*expr.Expr{meaning}}
	}
	return meaning
}

// standingFor copies an expression to where a name was written, so that errors point there.
func standingFor(name, meaning *expr.Expr) *expr.Expr {
	e := *meaning
	e.Start, e.End, e.Qualifier, e.Args = name.Start, name.End, "", slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = standingFor(name, arg)
	}
	return &e
}
