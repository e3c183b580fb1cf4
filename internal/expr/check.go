package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// Check resolves the names in e, and returns a typed copy in which whatever
// reads no field is a Const. The copy otherwise keeps the shape of e: operands
// of different scales stay as they are, for the evaluator to align.
//
// It returns every error, in written order. There is a tree even then, with a
// null of kind None for each faulty part.
func Check(e *Expr, s Scope) (*Expr, []*Error) { return CheckAs(e, s, column.Type{}) }

// CheckAs is Check with a hint, which gives a type to quoted text, a text
// parameter or null. The result may still have any type.
func CheckAs(e *Expr, s Scope, want column.Type) (*Expr, []*Error) {
	c := checker{scope: s}
	e = c.adapt(c.check(e), want)
	slices.SortStableFunc(c.errs, func(a, b *Error) int { return cmp.Compare(a.Offset, b.Offset) })
	return e, c.errs
}

// checker treats kind None as a null that suits any use, which is what keeps
// one error from drawing others.
type checker struct {
	scope   Scope
	errs    []*Error
	guarded bool // the node being checked is evaluated only if an earlier one lets it be
	folder  Evaluator
}

func (c *checker) check(written *Expr) *Expr {
	e := new(Expr)
	*e = *monthsAsCall(written)
	e.height, e.function, e.prepared = 0, nil, nil
	switch e.Op {
	case Const:
		if e.months != 0 {
			return c.reject(e, "months and years vary in length, so "+e.brief()+" can only be added to a date or taken from one",
				"write it in days")
		}
		return e
	case Field:
		var err *Error
		if e.Side, e.Slot, e.Type, err = c.scope.Field(e.Qualifier, e.Name); err != nil {
			return c.reject(e, err.Problem, fieldMend(e, err.Mend))
		}
		e.vague = isNone(e.Type)
		return e
	case Param:
		v, t, err := c.scope.Param(e.Name)
		if err != nil {
			return c.reject(e, err.Problem, err.Mend)
		}
		e = e.withValue(v, t)
		e.loose, e.vague = t == textType && !v.Null, isNone(t)
		return e
	}
	e.Args = slices.Clone(e.Args)
	outer := c.guarded
	for i, arg := range e.Args {
		c.guarded = outer || i > 0 && e.guards()
		before := len(c.errs)
		e.Args[i] = c.check(arg)
		if len(c.errs) > before && i > 0 && e.mayLackQuotes(arg) {
			err := c.errs[before]
			err.Mend = strings.TrimSuffix(fmt.Sprintf("if it is text, write '%s'; otherwise %s", arg.Name, err.Mend), "; otherwise ")
		}
	}
	c.guarded = outer
	return c.finish(e)
}

// fieldMend adds to the scope's advice what the spelling of an unknown name suggests.
func fieldMend(e *Expr, mend string) string {
	switch name := strings.ToLower(e.Name); {
	case e.Qualifier != "":
		return mend
	case name == "current_date" || name == "current_timestamp":
		return "a run must give the same result whenever it is repeated, so " + clockMend
	case e.End-e.Start > len(e.Name): // it was in double quotes
		return strings.TrimSuffix("text goes in 'single quotes'; "+mend, "; ")
	}
	return mend
}

// mayLackQuotes reports whether arg is a bare word that e compares with text.
func (e *Expr) mayLackQuotes(arg *Expr) bool {
	compares := e.Op == Eq || e.Op == Ne || e.Op == In || e.Op == Like || e.Op == NotDistinct
	return compares && e.Args[0].Type == textType && arg.Op == Field && arg.End-arg.Start == len(arg.Name)
}

// guards reports whether e evaluates later arguments only where it needs them.
func (e *Expr) guards() bool {
	return e.Op == And || e.Op == Or || e.Op == Case || e.Op == Switch ||
		e.Op == Call && functions[e.Name] == functions["coalesce"]
}

// monthsAsCall turns x ± interval '2 months' into add_months(x, ±2), so that
// every interval that is left has a fixed length.
func monthsAsCall(e *Expr) *Expr {
	op := e.Op
	if f := functions[e.Name]; op == Call && f != nil && len(e.Args) == 2 {
		op = f.operator
	}
	if op != Add && op != Sub {
		return e
	}
	moment, interval := e.Args[0], e.Args[1]
	if op == Add && moment.months != 0 {
		moment, interval = interval, moment
	}
	if interval.months == 0 {
		return e
	}
	months := column.Int(interval.months)
	if op == Sub {
		months = months.Neg()
	}
	call := &Expr{Op: Call, Name: "add_months", Start: e.Start, End: e.End,
		Args: []*Expr{moment, interval.withValue(column.Value{Number: months}, integerType)}}
	if interval.Value.Number == zero {
		return call
	}
	return &Expr{Op: op, Args: []*Expr{call, interval.withValue(interval.Value, intervalType)}, Start: e.Start, End: e.End}
}

// finish types and folds a node of the checker's own, whose arguments are checked.
func (c *checker) finish(e *Expr) *Expr {
	before := len(c.errs)
	c.infer(e)
	if len(c.errs) > before {
		return faulty(e)
	}
	if e.Op == Const { // its value is not known yet
		return e
	}
	e.vague = slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.vague })
	return c.fold(e)
}

func (c *checker) fold(e *Expr) *Expr {
	e.stuck = false
	stuck := false
	for _, arg := range e.Args {
		if arg.Op != Const && !arg.stuck {
			return e
		}
		stuck = stuck || arg.stuck
	}
	// Only a guard can get round a failure. Trying again at every other node
	// would take quadratic time over a chain.
	if stuck && c.guarded && !e.guards() {
		e.stuck = true
		return e
	}
	defer c.folder.Reset()
	v := c.folder.Eval(e, Input{}, onlyRow).Value(0)
	switch {
	case len(c.folder.Failures) == 0:
		v.Text = strings.Clone(v.Text)
		folded := e.withValue(v, e.Type)
		folded.loose = e.loose && !v.Null
		return folded
	case c.guarded:
		e.stuck = true
		return e
	case e.vague:
		return faulty(e)
	}
	return c.reject(e, c.folder.Failures[0].Problem, c.folder.Failures[0].Mend)
}

// reject reports an error at e, and returns what stands in for it.
func (c *checker) reject(e *Expr, problem, mend string) *Expr {
	c.errs = append(c.errs, &Error{e.Start, problem, mend})
	return faulty(e)
}

func faulty(e *Expr) *Expr {
	return &Expr{Op: Const, Value: column.Value{Null: true}, Start: e.Start, End: e.End, vague: true}
}

// adapt gives type t to e if e has no firm type of its own.
func (c *checker) adapt(e *Expr, t column.Type) *Expr {
	switch {
	case isNone(t):
		return e
	case e.isNull() && isNone(e.Type) && !e.vague:
		return e.withValue(e.Value, t)
	case !e.loose || t == textType:
		return e
	case e.Op == Const:
		v, found, ok := parseAs(e.Value.Text, t)
		if !ok {
			err := notA(e.Start, e.Value.Text, t)
			return c.reject(e, err.Problem, err.Mend)
		}
		return e.withValue(v, found)
	}
	outer := c.guarded
	defer func() { c.guarded = outer }()
	c.guarded = outer || e.stuck
	choice := *e
	choice.Args, choice.loose = slices.Clone(e.Args), false
	for _, i := range e.results() {
		choice.Args[i] = c.adapt(e.Args[i], t)
	}
	return c.finish(&choice)
}

// guess types quoted text by its spelling, where several types would do: in
// x - :p, the parameter may be a number, a date or an interval.
func (c *checker) guess(e *Expr, otherwise column.Type) *Expr {
	if !e.loose {
		return e
	}
	sample := e
	for sample.Op != Const {
		at := sample.results()
		sample = sample.Args[at[slices.IndexFunc(at, func(i int) bool { return sample.Args[i].loose })]]
	}
	for _, t := range [...]column.Type{integerType, dateType, intervalType} {
		if _, _, ok := parseAs(sample.Value.Text, t); ok {
			return c.adapt(e, t)
		}
	}
	if isNone(otherwise) || otherwise == textType {
		otherwise = integerType
	}
	return c.adapt(e, otherwise)
}

// unify returns the common type of the given arguments, and whether they are
// all still loose. The verb says what e does with them.
func (c *checker) unify(e *Expr, verb string, at []int) (t column.Type, loose bool) {
	var first *Expr
	for _, i := range at {
		arg := e.Args[i]
		if arg.loose || isNone(arg.Type) {
			loose = loose || arg.loose
			continue
		}
		common, ok := Common(t, arg.Type)
		if !ok {
			c.reject(arg, fmt.Sprintf("cannot %s %s with %s", verb, described(first), described(arg)), mismatchMend(first, arg))
			return t, false
		}
		t, first = common, cmp.Or(first, arg)
	}
	if first == nil && loose {
		return textType, true
	}
	want := t
	for _, i := range at {
		e.Args[i] = c.adapt(e.Args[i], want)
		t, _ = Common(t, e.Args[i].Type)
	}
	return t, false
}

func described(e *Expr) string { return e.brief() + " (" + aType(e.Type) + ")" }

func mismatchMend(a, b *Expr) string {
	if b.Type == textType || a.Type == intervalType {
		a, b = b, a
	}
	switch {
	case a.Type == textType && b.Op == Const && b.Type.IsNumber() && !b.Value.Null:
		return fmt.Sprintf("put the number in 'single quotes', or write cast(%s as %s)", a.brief(), b.Type)
	case a.Type == textType:
		return fmt.Sprintf("write cast(%s as %s), or cast(%s as text)", a.brief(), b.Type, b.brief())
	case a.Type.IsNumber() && b.Type == intervalType:
		return "date - date is a number of days, and timestamp - timestamp is an interval such as interval '5 minutes'"
	case isMoment(a.Type) && b.Type.IsNumber() || a.Type.IsNumber() && isMoment(b.Type):
		return "put a date in quotes, like '2026-01-31'"
	}
	return "cast one to the other's type"
}
