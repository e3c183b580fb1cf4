package proof

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// A value is nil for null, a string, a bool, or a *big.Rat: a number, or the
// days (of a date) or seconds (of a timestamp) since 2026 began.
type value = any

type kind int

const (
	text kind = iota
	number
	date
	timestamp
	boolean
)

type valueType struct {
	kind   kind
	scale  int
	digits int // at most, before the point; it keeps random arithmetic from overflowing
}

func (t valueType) String() string {
	if t.kind == number && t.scale > 0 {
		return fmt.Sprintf("decimal(%d)", t.scale)
	}
	return [...]string{"text", "integer", "date", "timestamp", "boolean"}[t.kind]
}

var newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// spell writes a value as results show it.
func (t valueType) spell(v value) string {
	switch v := v.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case *big.Rat:
		switch t.kind {
		case date:
			return newYear.AddDate(0, 0, int(v.Num().Int64())).Format(time.DateOnly)
		case timestamp:
			return newYear.Add(time.Duration(v.Num().Int64()) * time.Second).Format(time.DateTime)
		}
		if places, exact := v.FloatPrec(); !exact || places > t.scale {
			panic(fmt.Sprintf("the reference would round %v to %d places", v, t.scale))
		}
		return v.FloatString(t.scale)
	}
	return ""
}

// cell is spell with the guard against spreadsheet formulas.
func (t valueType) cell(v value) string {
	if s, ok := v.(string); ok {
		return guard(s)
	}
	return t.spell(v)
}

func guard(s string) string {
	if s != "" && strings.ContainsRune("=+-@\t\r", rune(s[0])) {
		return "'" + s
	}
	return s
}

func rat(s string) *big.Rat {
	r, ok := new(big.Rat).SetString(s)
	if !ok {
		panic("not a number: " + s)
	}
	return r
}

func whole(n int) *big.Rat { return big.NewRat(int64(n), 1) }

func add(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) }
func sub(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func mul(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

// rounded rounds half away from zero, as FloatString does.
func rounded(r *big.Rat, places int) *big.Rat { return rat(r.FloatString(places)) }

// order compares two values of one kind, neither of them null.
func order(a, b value) int {
	if r, ok := a.(*big.Rat); ok {
		return r.Cmp(b.(*big.Rat))
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func emptyIsNull(v value) value {
	if v == "" {
		return nil
	}
	return v
}
