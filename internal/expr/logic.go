package expr

// where writes to dst the rows on which the condition e has the wanted value.
// It may be given rows as dst.
func (ev *Evaluator) where(dst []int32, e *Expr, want bool, rows []int32) []int32 {
	if len(rows) == 0 {
		return dst[:0]
	}
	start := ev.used
	switch {
	case e.Op == Not:
		dst = ev.where(dst, e.Args[0], !want, rows)
	case e.Op == And && want || e.Op == Or && !want: // every argument must have that value
		for _, arg := range e.Args {
			rows = ev.where(dst, arg, want, rows)
		}
		dst = rows
	case e.Op == And || e.Op == Or: // one is enough
		rest, found := ev.copyOf(rows), ev.selection(len(rows))
		for _, arg := range e.Args {
			if hits := ev.where(found, arg, want, rest); len(hits) > 0 {
				rest = without(rest, rest, hits)
			}
		}
		dst = without(dst, rows, rest)
	default:
		if yes, known := ev.test(e, rows); want {
			dst = append(dst[:0], yes...)
		} else {
			dst = without(dst, known, yes)
		}
	}
	ev.used = start
	return dst
}

func (ev *Evaluator) copyOf(rows []int32) []int32 {
	return append(ev.selection(len(rows))[:0], rows...)
}

// test sorts rows by a condition that is not a connective. It is true on yes,
// false on the rest of known, and null on the others.
func (ev *Evaluator) test(e *Expr, rows []int32) (yes, known []int32) {
	switch e.Op {
	case Eq, Ne, Lt, Le, Gt, Ge:
		return ev.compare(e.Op, ev.eval(e.Args[0], rows), ev.eval(e.Args[1], rows), rows)
	case NotDistinct:
		return ev.notDistinct(ev.eval(e.Args[0], rows), ev.eval(e.Args[1], rows), rows), rows
	case IsNull:
		return ev.except(rows, ev.present(ev.eval(e.Args[0], rows), rows)), rows
	case Between:
		return ev.between(e, rows)
	case In:
		return ev.among(e, rows)
	case Like:
		return ev.like(e, rows)
	}
	a := ev.eval(e, rows)
	known = ev.present(a, rows)
	return selectEqual(ev.selection(len(known)), a.v.Ints, a.mask, []int64{0}, 0, false, known), known
}

// except is without, into fresh scratch.
func (ev *Evaluator) except(rows, drop []int32) []int32 {
	return without(ev.selection(len(rows)), rows, drop)
}

// predicate is test with a vector for a result.
func (ev *Evaluator) predicate(e *Expr, rows []int32) operand {
	yes, known := ev.test(e, rows)
	out := ev.vector(booleanType)
	for _, r := range known {
		out.Ints[r] = 0
	}
	for _, r := range yes {
		out.Ints[r] = 1
	}
	if len(known) < len(rows) {
		unknown := ev.except(rows, known)
		for _, r := range without(unknown, unknown, yes) {
			out.SetNull(int(r))
		}
	}
	return varying(out)
}

// connective computes and or or, telling false from null.
func (ev *Evaluator) connective(e *Expr, rows []int32) operand {
	decisive := int64(bit(e.Op == Or))
	out, rest := ev.vector(booleanType), ev.copyOf(rows)
	for _, r := range rows {
		out.Ints[r] = 1 - decisive
	}
	start := ev.used
	for _, arg := range e.Args {
		a, n := ev.eval(arg, rest), 0
		for _, r := range rest {
			if a.isNull(r) {
				out.SetNull(int(r))
			} else if a.v.Ints[r&a.mask] == decisive {
				if out.Ints[r] = decisive; len(out.Nulls) != 0 {
					out.Nulls[r] = false
				}
				continue
			}
			rest[n] = r
			n++
		}
		rest, ev.used = rest[:n], start
	}
	return varying(out)
}

func invert(c call) {
	a := c.args[0]
	for _, r := range c.rows {
		c.out.Ints[r] = a.v.Ints[r&a.mask] ^ 1
	}
}
