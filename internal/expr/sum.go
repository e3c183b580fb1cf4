package expr

// Grouping is a Scope in which sum(x) may be written.
type Grouping interface {
	// Total returns the field that holds a group's total of a checked number.
	Total(of *Expr) (*Expr, *Error)
}

// A row carries its group's total in a field. Where that is null, the row is in
// no group and stands for itself.
var sumFunction = &function{usage: "sum(x)", takes: []parameter{aNumber}, special: coalesce}

// Summed returns x if e is a checked sum(x), and otherwise nil.
func (e *Expr) Summed() *Expr {
	if e.function != sumFunction {
		return nil
	}
	return e.Args[1]
}

func (c *checker) sum(e *Expr, scope Grouping) {
	if len(e.Args) != 1 {
		c.reject(e, "sum takes one argument", "write sum(side.field)")
		return
	}
	before := len(c.errs)
	if c.need(e, 0, "sum", aNumber); len(c.errs) > before || e.Args[0].vague {
		*e = *faulty(e)
		return
	}
	total, err := scope.Total(e.Args[0])
	if err != nil {
		c.reject(e, err.Problem, err.Mend)
		return
	}
	e.Args, e.function, e.Type = []*Expr{total, e.Args[0]}, sumFunction, total.Type
}

// Replace returns a copy of a checked tree, in which the nodes for which with
// returns another, of the same type, have given way to that.
func (e *Expr) Replace(with func(*Expr) *Expr) *Expr {
	if other := with(e); other != nil {
		return other
	}
	twin := *e
	twin.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		twin.Args[i] = arg.Replace(with)
	}
	return &twin
}
