package expr

import "github.com/tieout/tieout/internal/column"

// cases computes either form of case. Each part sees only the rows that reach it.
func (ev *Evaluator) cases(e *Expr, rows []int32) operand {
	args := e.Args
	var subject operand
	if e.Op == Switch {
		subject, args = ev.eval(args[0], rows), args[1:]
	}
	out, rest := ev.vector(e.Type), ev.copyOf(rows)
	if t, _ := e.prepared.(*translation); t != nil {
		rest, args = t.apply(out, subject, rest), args[len(args)-1:]
	}
	start := ev.used
	for ; len(args) > 1 && len(rest) > 0; args = args[2:] {
		var hits []int32
		if e.Op == Switch {
			hits, _ = ev.compare(Eq, subject, ev.eval(args[0], rest), rest)
		} else {
			hits = ev.where(ev.selection(len(rest)), args[0], true, rest)
		}
		if len(hits) > 0 {
			ev.assign(out, ev.eval(args[1], hits), hits)
			rest = without(rest, rest, hits)
		}
		ev.used = start
	}
	ev.assign(out, ev.eval(args[len(args)-1], rest), rest)
	return varying(out)
}

// apply sets out on the rows whose subject is listed, and removes them from rows.
func (t *translation) apply(out *column.Vector, subject operand, rows []int32) []int32 {
	rest := rows[:0]
	for _, r := range rows {
		var place int32
		if !subject.isNull(r) {
			place = t.find(subject, r)
		}
		if place == 0 {
			rest = append(rest, r)
		} else {
			out.Set(int(r), t.results[place-1])
		}
	}
	return rest
}

func coalesce(ev *Evaluator, e *Expr, rows []int32) operand {
	out, rest := ev.vector(e.Type), ev.copyOf(rows)
	start := ev.used
	for _, arg := range e.Args {
		a := ev.eval(arg, rest)
		found := ev.present(a, rest)
		ev.assign(out, a, found)
		if len(found) == len(rest) {
			return varying(out)
		}
		rest, ev.used = without(rest, rest, found), start
	}
	ev.assign(out, null(e.Type), rest)
	return varying(out)
}

func nullif(ev *Evaluator, e *Expr, rows []int32) operand {
	a := ev.eval(e.Args[0], rows)
	equal, _ := ev.compare(Eq, a, ev.eval(e.Args[1], rows), rows)
	out := ev.vector(e.Type)
	ev.assign(out, a, rows)
	ev.assign(out, null(e.Type), equal)
	return varying(out)
}

func checkNullif(c *checker, e *Expr) {
	c.unify(e, "compare", []int{0, 1})
	e.Type = e.Args[0].Type
}

// extreme makes least (from Lt) or greatest (from Gt). Nulls are passed over.
func extreme(beats Op) func(*Evaluator, *Expr, []int32) operand {
	return func(ev *Evaluator, e *Expr, rows []int32) operand {
		out := ev.vector(e.Type)
		ev.assign(out, null(e.Type), rows)
		start := ev.used
		for _, arg := range e.Args {
			a := ev.eval(arg, rows)
			better, compared := ev.compare(beats, a, varying(out), rows)
			wins := ev.except(ev.present(a, rows), ev.except(compared, better))
			for _, r := range wins {
				out.Nulls[r] = false
			}
			ev.assign(out, a, wins)
			ev.used = start
		}
		return varying(out)
	}
}
