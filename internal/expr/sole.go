package expr

import "fmt"

// Sole returns a checked value that stands for one of several things, and so fails on a row where count is above one.
// The problem is a format for that count.
func Sole(value, count *Expr, problem, mend string) *Expr {
	choose := func(ev *Evaluator, e *Expr, rows []int32) operand {
		out := ev.vector(e.Type)
		ev.assign(out, ev.eval(e.Args[0], rows), rows)
		counts := ev.eval(e.Args[1], rows)
		for _, r := range rows {
			if n := counts.count(r); n > 1 {
				ev.fail(out, r, fmt.Sprintf(problem, n), mend)
			}
		}
		return varying(out)
	}
	return &Expr{
		Op: Call, Name: "sole", Args: []*Expr{value, count}, Type: value.Type, Start: value.Start, End: value.End,
		function: &function{usage: "sole(value, count)", canFail: true, special: choose},
	}
}
