package expr

import "github.com/tieout/tieout/internal/column"

// operand is a value for each row. Row r is at index r&mask, so a constant is
// a vector of one with a mask of zero, and no loop needs a second version for it.
type operand struct {
	v    *column.Vector
	mask int32
	t    column.Type
}

const everyRow = -1

var (
	// nullVector serves as a null of any type. Nothing writes to it.
	nullVector = column.Vector{Ints: []int64{0}, Texts: []string{""}, Nulls: []bool{true}}
	onlyRow    = []int32{0}
)

func null(t column.Type) operand { return operand{&nullVector, 0, t} }

func varying(v *column.Vector) operand { return operand{v, everyRow, v.Type} }

func (a operand) isConstant() bool { return a.mask == 0 }

func (a operand) isWide() bool { return len(a.v.High) != 0 }

func (a operand) hasNulls() bool { return len(a.v.Nulls) != 0 }

func (a operand) isNull(r int32) bool { return a.v.IsNull(int(r & a.mask)) }

func (a operand) text(r int32) string { return a.v.Texts[r&a.mask] }

func (a operand) number(r int32) column.Int128 { return a.v.Number(int(r & a.mask)) }

func (a operand) count(r int32) int { return int(clamp(a.number(r))) }

func (a operand) value(r int32) column.Value { return a.v.Value(int(r & a.mask)) }

// micros returns a date or a timestamp as a timestamp.
func (a operand) micros(r int32) int64 {
	if a.t == dateType {
		return a.v.Ints[r&a.mask] * column.Day
	}
	return a.v.Ints[r&a.mask]
}

// shown spells a value for a message.
func (a operand) shown(r int32) string { return string(a.value(r).Append(nil, a.t)) }

// present returns the rows on which a is not null, which may be rows itself.
func (ev *Evaluator) present(a operand, rows []int32) []int32 {
	switch {
	case !a.hasNulls():
		return rows
	case a.isConstant():
		return rows[:len(rows)*bit(!a.v.Nulls[0])]
	}
	dst, nulls, n := ev.selection(len(rows)), a.v.Nulls, 0
	for _, r := range rows {
		dst[n] = r
		n += bit(!nulls[r])
	}
	return dst[:n]
}

// passNulls makes out null on those of rows where a is, and returns the others.
func (ev *Evaluator) passNulls(out *column.Vector, a operand, rows []int32) []int32 {
	rest := ev.present(a, rows)
	if len(rest) < len(rows) {
		out.SetNull(int(rows[0])) // makes room for the flags
		to, from := out.Nulls, a.v.Nulls
		for _, r := range rows {
			to[r] = from[r&a.mask]
		}
	}
	return rest
}

// without writes to dst the rows that are not in drop. It may be given rows as dst.
func without(dst, rows, drop []int32) []int32 {
	dst = dst[:len(rows)]
	i, j, n := 0, 0, 0
	for i < len(rows) && j < len(drop) {
		r, d := rows[i], drop[j]
		dst[n] = r
		n += bit(r < d)
		i += bit(r <= d)
		j += bit(r >= d)
	}
	return dst[:n+copy(dst[n:], rows[i:])]
}

// scaled returns a in the units of the wider type t, on rows where it is not
// null. What would pass 38 digits stops at ±10^38: no true value is that
// large, so comparisons stay exact, and others can tell that it does not fit.
func (ev *Evaluator) scaled(a operand, t column.Type, rows []int32) operand {
	if a.t == t {
		return a
	}
	by := factor(a.t, t)
	if by == one || len(rows) == 0 {
		return a
	}
	size := ev.size
	if a.isConstant() {
		size, rows = 1, onlyRow
	}
	out := ev.sizedVector(t, size)
	if a.isWide() || !by.IsInt64() || !multiplyInts(out.Ints, a.v.Ints, everyRow, []int64{int64(by.Lo)}, 0, rows) {
		for _, r := range rows {
			x, fits := a.number(r).Mul(by)
			if !fits {
				if x = column.Pow10(column.MaxDigits); a.number(r).Hi < 0 {
					x = x.Neg()
				}
			}
			out.SetNumber(int(r), x)
		}
	}
	return operand{out, a.mask, t}
}

// assign stores a, widened to the type of out, on rows where out has nothing yet.
func (ev *Evaluator) assign(out *column.Vector, a operand, rows []int32) {
	rows = ev.passNulls(out, a, rows)
	if out.Type == textType {
		to, from := out.Texts, a.v.Texts
		for _, r := range rows {
			to[r] = from[r&a.mask]
		}
		return
	}
	wide := ev.scaled(a, out.Type, rows)
	if !wide.isWide() && len(out.High) == 0 {
		to, from := out.Ints, wide.v.Ints
		for _, r := range rows {
			to[r] = from[r&wide.mask]
		}
		return
	}
	for _, r := range rows {
		if x := wide.number(r); x.Fits() {
			out.SetNumber(int(r), x)
		} else {
			ev.overflow(out, r, a.shown(r)+" as "+out.Type.String())
		}
	}
}
