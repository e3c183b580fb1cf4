package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// sideScope is a side while it is being read: the fields that exist so far,
// with the types that they have so far. A field that an error has left without
// a type has kind None.
type sideScope struct {
	*loader
	side   *Side
	slots  map[string]int
	folded map[string]int // the same in lower case
	names  []string       // by slot
	// open means that an error has hidden some of the fields, so that no name
	// can be called wrong.
	open bool
	// unsure is set by meeting a name whose type is not known.
	unsure   bool
	cleaning bool

	amountName, currencyName string // as written, for the readers' sake

	amount, currency formula
	time             formula
	sets             []assignment
	sums             []*sumSite
	dropping         []*Rule
}

// create adds a field and returns its slot, or -1 if there are too many.
func (s *sideScope) create(name string, at fault.Place) int {
	slot := len(s.names)
	if slot == maxFields {
		if !s.open {
			s.fail(at, fmt.Sprintf("%s has more than %d fields", s.side.Name, maxFields), "list only the columns that the plan uses")
		}
		s.open = true
		return -1
	}
	s.folded[strings.ToLower(name)] = slot
	s.slots[name], s.names = slot, append(s.names, name)
	s.side.Fields = append(s.side.Fields, Field{Name: name})
	return slot
}

// ref reads a field as it is typed now.
func (s *sideScope) ref(slot int, qualifier string) *expr.Expr {
	f := s.side.Fields[slot]
	return expr.FieldRef(qualifier, f.Name, s.side.Index, slot, f.Type)
}

// spell returns a field's name as a rule would write it.
func (s *sideScope) spell(slot int) string { return s.ref(slot, "").String() }

// Field resolves a name in a cleaning rule.
func (s *sideScope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	own, other := s.side.Name, s.sides[1-s.side.Index].side.Name
	switch qualifier {
	case "", own:
		slot, t, err = s.lookUp(name)
	case other:
		err = &expr.Error{Problem: fmt.Sprintf("cleaning %s cannot read %s", own, other), Mend: "compare the two sides in a pass, under match:"}
	default:
		err = s.unknownSide(qualifier, name, []string{own})
	}
	s.unsure = s.unsure || t.Kind == column.None
	return s.side.Index, slot, t, err
}

// Param resolves :name in a cleaning rule.
func (s *sideScope) Param(name string) (column.Value, column.Type, *expr.Error) {
	v, t, err := s.loader.Param(name)
	s.unsure = s.unsure || t.Kind == column.None
	return v, t, err
}

// noSlot is where a field lies that an error has hidden.
const noSlot = maxFields

func (s *sideScope) lookUp(name string) (int, column.Type, *expr.Error) {
	if slot, ok := s.slots[name]; ok {
		return slot, s.side.Fields[slot].Type, nil
	}
	if s.open {
		return noSlot, column.Type{}, nil
	}
	mend := "list it under fields:, or set it in a cleaning rule"
	if s.cleaning {
		mend = "list it under fields:, or set it in an earlier rule"
	}
	return noSlot, column.Type{}, &expr.Error{Problem: fmt.Sprintf("%s has no field %s", s.side.Name, fault.Quote(name)), Mend: s.suggest(name, s.names, mend)}
}

func (l *loader) unknownSide(qualifier, name string, known []string) *expr.Error {
	mend := l.suggest(qualifier, known, "write "+series(known, "or"))
	for _, s := range l.sides {
		if slot, ok := s.slots[qualifier+"."+name]; ok {
			mend = "to read the field of that name, write " + s.spell(slot)
		}
	}
	return &expr.Error{Problem: "there is no side " + fault.Quote(qualifier), Mend: mend}
}

// pairScope resolves names in a pass, over both sides' cleaned fields.
type pairScope struct {
	*loader
	unsure bool
}

func (p *pairScope) Param(name string) (column.Value, column.Type, *expr.Error) {
	v, t, err := p.loader.Param(name)
	p.unsure = p.unsure || t.Kind == column.None
	return v, t, err
}

func (p *pairScope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	side, known, err := p.sideOf(qualifier, name)
	slot = noSlot
	if known {
		slot, t, err = p.sides[side].lookUp(name)
	}
	p.unsure = p.unsure || t.Kind == column.None
	return side, slot, t, err
}

func (p *pairScope) sideOf(qualifier, name string) (side int, known bool, err *expr.Error) {
	left, right := p.sides[Left], p.sides[Right]
	if qualifier != "" {
		names := []string{left.side.Name, right.side.Name}
		if side = slices.Index(names, qualifier); side >= 0 {
			return side, true, nil
		}
		if p.sidesKnown {
			err = p.unknownSide(qualifier, name, names)
		}
		return Left, false, err
	}
	leftSlot, inLeft := left.slots[name]
	rightSlot, inRight := right.slots[name]
	switch {
	case inLeft && inRight:
		err = &expr.Error{
			Problem: "both sides have a field " + fault.Quote(name),
			Mend:    fmt.Sprintf("write %s or %s", left.ref(leftSlot, left.side.Name), right.ref(rightSlot, right.side.Name)),
		}
	case inLeft:
		return Left, true, nil
	case inRight:
		return Right, true, nil
	case !left.open && !right.open:
		err = &expr.Error{
			Problem: "neither side has a field " + fault.Quote(name),
			Mend:    p.suggest(name, p.fieldNames, "list it under a side's fields:, or set it in a cleaning rule"),
		}
	}
	return Left, false, err
}

// origin describes a whole scalar.
func (l *loader) origin(n *node) Origin {
	return Origin{Text: oneLine(n.text), Place: l.src.within(n, 0)}
}

// failIn reports an error at a byte offset in a rule.
func (l *loader) failIn(n *node, offset int, problem, mend string) {
	at := l.place(n)
	if !l.errors.full() {
		at = l.src.within(n, offset)
	}
	l.fail(at, problem+", in "+excerpt(n.text), mend)
}

func (l *loader) warnIn(n *node, offset int, problem, mend string) {
	at := l.place(n)
	if !l.warnings.full() {
		at = l.src.within(n, offset)
	}
	l.warn(at, problem+", in "+excerpt(n.text), mend)
}

// report returns whether there was nothing to report.
func (l *loader) report(n *node, errs ...*expr.Error) bool {
	ok, last := true, -1
	for _, e := range errs {
		if e == nil {
			continue
		}
		ok = false
		if side := l.unquotedSide(n.text, e.Offset); side != nil {
			e = side
			if e.Offset == last {
				continue
			}
			last = e.Offset
		}
		l.failIn(n, e.Offset, e.Problem, e.Mend)
	}
	return ok
}

// checkAs checks an expression that must have one type. It returns nil with errors.
func checkAs(parsed *expr.Expr, scope expr.Scope, want column.Type, what, mend string) (*expr.Expr, []*expr.Error) {
	e, errs := expr.CheckAs(parsed, scope, want)
	if len(errs) > 0 {
		return nil, errs
	}
	if e.Type != want && e.Type.Kind != column.None {
		return nil, []*expr.Error{{Offset: parsed.Start, Problem: fmt.Sprintf("%s, but this is %s", what, e.Type), Mend: mend}}
	}
	return e, nil
}

func checkCondition(parsed *expr.Expr, scope expr.Scope) (*expr.Expr, []*expr.Error) {
	return checkAs(parsed, scope, booleanType, "a condition must be true or false", "compare it with something")
}
