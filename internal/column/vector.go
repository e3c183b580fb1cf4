package column

// Vector is one column of a batch. Its slices are reused from batch to batch.
type Vector struct {
	Type  Type
	Ints  []int64  // every kind but Text; the low 64 bits when High is in use
	High  []int64  // empty unless some value needs more than 64 bits
	Texts []string // Text
	Nulls []bool   // empty if no value is null; a null's value is arbitrary
}

// Sized returns s with length n and arbitrary contents, reusing its storage
// if that is large enough.
func Sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/8)
	}
	return s[:n]
}

// Reset makes v hold n values of type t: arbitrary ones, none null or wide.
func (v *Vector) Reset(t Type, n int) {
	v.Type = t
	v.Ints, v.High, v.Texts, v.Nulls = v.Ints[:0], v.High[:0], v.Texts[:0], v.Nulls[:0]
	if t.Kind == Text {
		v.Texts = Sized(v.Texts, n)
	} else {
		v.Ints = Sized(v.Ints, n)
	}
}

// ResetNull makes v hold n nulls of type t.
func (v *Vector) ResetNull(t Type, n int) {
	v.Reset(t, n)
	clear(v.Ints)
	clear(v.Texts)
	v.Nulls = Sized(v.Nulls, n)
	for i := range v.Nulls {
		v.Nulls[i] = true
	}
}

// Len returns the number of values.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Texts) }

// IsNull reports whether value i is null.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) != 0 && v.Nulls[i] }

// SetNull makes value i null.
func (v *Vector) SetNull(i int) { v.NullFlags()[i] = true }

// NullFlags returns Nulls, after giving it a flag for every value.
func (v *Vector) NullFlags() []bool {
	if len(v.Nulls) == 0 {
		v.Nulls = Sized(v.Nulls, v.Len())
		clear(v.Nulls)
	}
	return v.Nulls
}

// Number returns value i of any kind but Text.
func (v *Vector) Number(i int) Int128 {
	if len(v.High) == 0 {
		return Int(v.Ints[i])
	}
	return Int128{v.High[i], uint64(v.Ints[i])}
}

// SetNumber stores x as value i, widening v if need be. It leaves Nulls alone.
func (v *Vector) SetNumber(i int, x Int128) {
	if len(v.High) == 0 && !x.IsInt64() {
		v.widen()
	}
	v.Ints[i] = int64(x.Lo)
	if len(v.High) != 0 {
		v.High[i] = x.Hi
	}
}

func (v *Vector) widen() {
	v.High = Sized(v.High, len(v.Ints))
	for i, x := range v.Ints {
		v.High[i] = x >> 63
	}
}

// Value returns value i.
func (v *Vector) Value(i int) Value {
	switch {
	case v.IsNull(i):
		return Value{Null: true}
	case v.Type.Kind == Text:
		return Value{Text: v.Texts[i]}
	}
	return Value{Number: v.Number(i)}
}

// Set stores x as value i.
func (v *Vector) Set(i int, x Value) {
	if v.Type.Kind == Text {
		v.Texts[i] = x.Text
	} else {
		v.SetNumber(i, x.Number)
	}
	if x.Null {
		v.SetNull(i)
	} else if len(v.Nulls) != 0 {
		v.Nulls[i] = false
	}
}

// Gather makes v hold the given rows of src. Text is shared, not copied.
// If rows ascend, v may be src.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.Type = src.Type
	v.Ints = gather(v.Ints, src.Ints, rows)
	v.High = gather(v.High, src.High, rows)
	v.Texts = gather(v.Texts, src.Texts, rows)
	v.Nulls = gather(v.Nulls, src.Nulls, rows)
}

func gather[T any](dst, src []T, rows []int32) []T {
	if len(src) == 0 {
		return dst[:0]
	}
	dst = Sized(dst, len(rows))
	for i, r := range rows {
		dst[i] = src[r]
	}
	return dst
}
