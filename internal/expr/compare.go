package expr

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// compare returns the rows on which a op b holds, and those on which neither is null.
func (ev *Evaluator) compare(op Op, a, b operand, rows []int32) (yes, known []int32) {
	known = ev.present(b, ev.present(a, rows))
	if len(known) == 0 {
		return nil, nil
	}
	if a.t != b.t {
		t, _ := Common(a.t, b.t)
		a, b = ev.scaled(a, t, known), ev.scaled(b, t, known)
	}
	// Two tests and their opposites make the six operators.
	equality, want := op == Eq || op == Ne, op == Eq || op == Lt || op == Gt
	if op == Gt || op == Le {
		a, b = b, a
	}
	dst := ev.selection(len(known))
	switch {
	case a.t == textType && equality && b.isConstant() && isShort(b.text(0)):
		return selectShort(dst, a.v.Texts, a.mask, b.text(0), false, want, known), known
	case a.t == textType && equality:
		return selectEqual(dst, a.v.Texts, a.mask, b.v.Texts, b.mask, want, known), known
	case a.t == textType:
		return selectLess(dst, a.v.Texts, a.mask, b.v.Texts, b.mask, want, known), known
	case a.isWide() || b.isWide():
		n := 0
		for _, r := range known {
			x, y := a.number(r), b.number(r)
			dst[n] = r
			n += bit((equality && x == y || !equality && x.Less(y)) == want)
		}
		return dst[:n], known
	case equality:
		return selectEqual(dst, a.v.Ints, a.mask, b.v.Ints, b.mask, want, known), known
	}
	return selectLess(dst, a.v.Ints, a.mask, b.v.Ints, b.mask, want, known), known
}

func selectEqual[T int64 | string](dst []int32, xs []T, xMask int32, ys []T, yMask int32, want bool, rows []int32) []int32 {
	n := 0
	for _, r := range rows {
		dst[n] = r
		n += bit((xs[r&xMask] == ys[r&yMask]) == want)
	}
	return dst[:n]
}

// selectShort chooses the texts that equal, or else start with, a short constant.
// Codes and statuses are short, and comparing them in a register spares a call.
func selectShort(dst []int32, texts []string, mask int32, constant string, prefix, want bool, rows []int32) []int32 {
	n, size, packed := 0, len(constant), pack(constant)
	for _, r := range rows {
		s, found := texts[r&mask], false
		if len(s) == size || prefix && len(s) > size {
			found = pack(s[:size]) == packed
		}
		dst[n] = r
		n += bit(found == want)
	}
	return dst[:n]
}

func isShort(s string) bool { return s != "" && len(s) <= 8 }

// pack returns a word that tells a short text from every other of its length.
func pack(s string) uint64 {
	if len(s) < 4 {
		return uint64(s[0]) | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])<<16
	}
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[len(b)-4:]))<<32
}

func selectLess[T int64 | string](dst []int32, xs []T, xMask int32, ys []T, yMask int32, want bool, rows []int32) []int32 {
	n := 0
	for _, r := range rows {
		dst[n] = r
		n += bit((xs[r&xMask] < ys[r&yMask]) == want)
	}
	return dst[:n]
}

func (ev *Evaluator) notDistinct(a, b operand, rows []int32) []int32 {
	equal, _ := ev.compare(Eq, a, b, rows)
	if !a.hasNulls() || !b.hasNulls() {
		return equal
	}
	distinct := slices.DeleteFunc(ev.except(rows, equal), func(r int32) bool { return a.isNull(r) && b.isNull(r) })
	return ev.except(rows, distinct)
}

func (ev *Evaluator) between(e *Expr, rows []int32) (yes, known []int32) {
	x, low, high := ev.eval(e.Args[0], rows), ev.eval(e.Args[1], rows), ev.eval(e.Args[2], rows)
	fromLow, known := ev.compare(Ge, x, low, rows)
	yes, _ = ev.compare(Le, x, high, fromLow)
	if !low.hasNulls() && !high.hasNulls() {
		return yes, known
	}
	// With one bound null, the other can still make it false.
	below, _ := ev.compare(Lt, x, low, rows)
	above, _ := ev.compare(Gt, x, high, rows)
	return yes, ev.except(rows, ev.except(ev.except(rows, below), above))
}

func (ev *Evaluator) among(e *Expr, rows []int32) (yes, known []int32) {
	x := ev.eval(e.Args[0], rows)
	rows = ev.present(x, rows)
	if list, _ := e.prepared.(*lookup); list != nil {
		yes, n := ev.selection(len(rows)), 0
		for _, r := range rows {
			yes[n] = r
			n += bit(list.find(x, r) != 0)
		}
		if list.hasNull {
			rows = nil
		}
		return yes[:n], rows
	}
	rest, known := ev.copyOf(rows), ev.copyOf(rows)
	start := ev.used
	for _, arg := range e.Args[1:] {
		equal, compared := ev.compare(Eq, x, ev.eval(arg, rest), rest)
		if len(compared) < len(rest) {
			known = without(known, known, ev.except(rest, compared))
		}
		rest, ev.used = without(rest, rest, equal), start
	}
	return ev.except(rows, rest), known
}
