package expr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/likeness"
)

// Evaluator computes checked expressions over batches. The zero value is ready
// to use, by one goroutine. Once warm it allocates nothing, as long as Reset is
// called between batches.
type Evaluator struct {
	// Failures holds the rows that have failed since Reset. Each call of Eval or
	// Filter adds its own in ascending order, with the first failure of each.
	Failures []Failure

	in   Input
	size int // rows in the input

	// Scratch is handed out and taken back like a stack, so a long expression
	// reuses a few warm buffers.
	used       level
	vectors    []*column.Vector
	selections [][]int32
	operands   []operand

	arena column.Arena
	buf   []byte // one text under construction
	zones zoneCache
	key   []column.Value // of one lookup

	scorer likeness.Scorer
}

// level is how much scratch is in use.
type level struct{ vectors, selections, operands int }

// Reset ends the life of every result so far, and clears Failures.
func (ev *Evaluator) Reset() {
	ev.ResetKeepingTexts()
	ev.arena.Reset()
}

// ResetKeepingTexts is Reset, except that computed text stays valid in Texts.
func (ev *Evaluator) ResetKeepingTexts() {
	ev.Failures, ev.used, ev.in = ev.Failures[:0], level{}, Input{}
}

// Texts returns the arena that holds computed text.
func (ev *Evaluator) Texts() *column.Arena { return &ev.arena }

// Eval computes e on the rows in sel, which must ascend. The result is as long
// as the batch, with the value for row r at index r and arbitrary ones between.
// A row that fails is null. The result may be a column of the input, so it is
// only for reading, and it lasts until Reset.
func (ev *Evaluator) Eval(e *Expr, in Input, sel []int32) *column.Vector {
	ev.begin(e, in, sel)
	before, start := len(ev.Failures), ev.used
	a := ev.eval(e, sel)
	if a.isConstant() || a.v.Type != e.Type {
		out := ev.vector(e.Type)
		ev.assign(out, a, sel)
		a = ev.keep(start, varying(out))
	}
	for _, f := range ev.settle(before) {
		a.v.SetNull(int(f.Row))
	}
	return a.v
}

// Filter returns the rows of sel on which e is true, and so none that failed.
// It leaves sel as it is. The result lasts until Reset.
func (ev *Evaluator) Filter(e *Expr, in Input, sel []int32) []int32 {
	ev.begin(e, in, sel)
	before := len(ev.Failures)
	rows := ev.where(ev.selection(len(sel)), e, true, sel)
	if failed := ev.settle(before); len(failed) > 0 {
		rows = slices.DeleteFunc(rows, func(r int32) bool {
			_, found := slices.BinarySearchFunc(failed, r, func(f Failure, r int32) int { return cmp.Compare(f.Row, r) })
			return found
		})
	}
	return rows
}

func (ev *Evaluator) begin(e *Expr, in Input, sel []int32) {
	ev.in, ev.size = in, 0
	batch := cmp.Or(in[0], in[1])
	if in[1] != nil && in[1].Len != batch.Len {
		if left, right := e.Sides(); right && !left {
			batch = in[1]
		}
	}
	if batch != nil {
		ev.size = batch.Len
	}
	if len(sel) > 0 {
		ev.size = max(ev.size, int(sel[len(sel)-1])+1)
	}
}

// settle orders the failures from the given index on, one to a row, and returns them.
func (ev *Evaluator) settle(from int) []Failure {
	failed := ev.Failures[from:]
	if len(failed) > 1 {
		slices.SortStableFunc(failed, func(a, b Failure) int { return cmp.Compare(a.Row, b.Row) })
		failed = slices.CompactFunc(failed, func(a, b Failure) bool { return a.Row == b.Row })
		ev.Failures = ev.Failures[:from+len(failed)]
	}
	return failed
}

func (ev *Evaluator) fail(out *column.Vector, r int32, problem, mend string) {
	out.SetNull(int(r))
	ev.Failures = append(ev.Failures, Failure{r, problem, mend})
}

// eval computes e on rows. Of the scratch that it takes, it keeps only the result.
func (ev *Evaluator) eval(e *Expr, rows []int32) operand {
	switch {
	case len(rows) == 0 || isNone(e.Type) || e.isNull():
		return null(e.Type)
	case e.Op == Const:
		return ev.constant(e.Value, e.Type)
	case e.Op == Field:
		return ev.field(e)
	}
	start := ev.used
	return ev.keep(start, ev.compute(e, rows))
}

func (ev *Evaluator) compute(e *Expr, rows []int32) operand {
	switch e.Op {
	case Neg:
		return ev.apply(e, rows, negate)
	case Add, Sub:
		return ev.apply(e, rows, add)
	case Mul:
		return ev.apply(e, rows, multiply)
	case Div:
		return ev.apply(e, rows, divideRows)
	case Concat:
		return ev.apply(e, rows, concatenate)
	case And, Or:
		return ev.connective(e, rows)
	case Not:
		return ev.apply(e, rows, invert)
	case Case, Switch:
		return ev.cases(e, rows)
	case Cast:
		return ev.apply(e, rows, cast)
	case Call:
		if e.function.special != nil {
			return e.function.special(ev, e, rows)
		}
		return ev.apply(e, rows, e.function.kernel)
	}
	return ev.predicate(e, rows)
}

func (ev *Evaluator) field(e *Expr) operand {
	v := &ev.in[e.Side].Cols[e.Slot]
	if v.Type != e.Type {
		if isNone(v.Type) {
			return null(e.Type)
		}
		// Going on would misread every value by a power of ten, or worse.
		if !v.Type.IsNumber() || !e.Type.IsNumber() || v.Type.Scale != e.Type.Scale {
			panic(fmt.Sprintf("expr: %s was checked as %s, but its column is %s", e, e.Type, v.Type))
		}
	}
	return operand{v, everyRow, e.Type}
}

// call is the work of a kernel: to set out on rows, where no argument is null.
type call struct {
	*Evaluator
	e    *Expr
	args []operand
	rows []int32
	out  *column.Vector
}

// apply runs a kernel whose result is null wherever an argument is.
func (ev *Evaluator) apply(e *Expr, rows []int32, kernel func(call)) operand {
	args := ev.evalAll(e.Args, rows)
	out := ev.vector(e.Type)
	for _, a := range args {
		rows = ev.passNulls(out, a, rows)
	}
	if len(rows) > 0 {
		kernel(call{ev, e, args, rows, out})
	}
	return varying(out)
}

func (ev *Evaluator) evalAll(exprs []*Expr, rows []int32) []operand {
	from, to := ev.used.operands, ev.used.operands+len(exprs)
	ev.used.operands = to
	if to > len(ev.operands) {
		ev.operands = append(ev.operands, make([]operand, to-len(ev.operands))...)
	}
	for i, e := range exprs {
		a := ev.eval(e, rows) // this may move ev.operands
		ev.operands[from+i] = a
	}
	return ev.operands[from:to]
}

func (ev *Evaluator) vector(t column.Type) *column.Vector { return ev.sizedVector(t, ev.size) }

func (ev *Evaluator) sizedVector(t column.Type, n int) *column.Vector {
	if ev.used.vectors == len(ev.vectors) {
		ev.vectors = append(ev.vectors, new(column.Vector))
	}
	v := ev.vectors[ev.used.vectors]
	ev.used.vectors++
	v.Reset(t, n)
	return v
}

func (ev *Evaluator) constant(x column.Value, t column.Type) operand {
	v := ev.sizedVector(t, 1)
	v.Set(0, x)
	return operand{v, 0, t}
}

// selection returns room for n row numbers.
func (ev *Evaluator) selection(n int) []int32 {
	i := ev.used.selections
	if i == len(ev.selections) {
		ev.selections = append(ev.selections, nil)
	}
	ev.used.selections++
	ev.selections[i] = column.Sized(ev.selections[i], n)
	return ev.selections[i]
}

// keep takes back all the scratch above start, except what holds a.
func (ev *Evaluator) keep(start level, a operand) operand {
	taken := ev.vectors[start.vectors:ev.used.vectors]
	ev.used = start
	if i := slices.Index(taken, a.v); i >= 0 {
		taken[0], taken[i] = taken[i], taken[0]
		ev.used.vectors++
	}
	return a
}
