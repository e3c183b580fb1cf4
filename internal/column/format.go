package column

import (
	"strconv"
	"time"
)

// Microseconds in longer units.
const (
	Second = 1_000_000
	Day    = 86_400 * Second
)

// Append spells value i as results show it. A null adds nothing.
func (v *Vector) Append(dst []byte, i int) []byte { return v.Value(i).Append(dst, v.Type) }

// Append spells x, a value of type t, as results show it. A null adds nothing.
func (x Value) Append(dst []byte, t Type) []byte {
	n := int64(x.Number.Lo)
	switch {
	case x.Null:
		return dst
	case t.Kind == Text:
		return append(dst, x.Text...)
	case t.Kind == Date:
		return time.Unix(n*(Day/Second), 0).UTC().AppendFormat(dst, time.DateOnly)
	case t.Kind == Timestamp:
		return time.UnixMicro(n).UTC().AppendFormat(dst, "2006-01-02 15:04:05.999999")
	case t.Kind == Boolean:
		return strconv.AppendBool(dst, n != 0)
	case t.Kind == Interval:
		return append(appendTrimmed(dst, x.Number, 6), " seconds"...)
	}
	return AppendNumber(dst, x.Number, int(t.Scale))
}

const zero = "0.00000000000000000000000000000000000000"

// TrimFraction drops the zeros that a fraction ends in, and then a bare point, so that equal numbers are spelled alike.
func TrimFraction[T ~string | ~[]byte](number T) T {
	end := len(number)
	for end > 0 && number[end-1] == '0' {
		end--
	}
	if end > 0 && number[end-1] == '.' {
		return number[:end-1]
	}
	for i := range end {
		if number[i] == '.' {
			return number[:end]
		}
	}
	return number
}

// AppendNumber spells x with exactly scale decimal places.
func AppendNumber(dst []byte, x Int128, scale int) []byte {
	if x.Hi < 0 {
		dst, x = append(dst, '-'), x.Neg()
	}
	if x.Hi == 0 && x.Lo == 0 { // as most differences are
		return append(dst, zero[:min(scale, 1)+scale+1]...)
	}
	var buf [MaxDigits + 2]byte
	var digits []byte
	if x.Hi == 0 {
		digits = strconv.AppendUint(buf[:0], x.Lo, 10)
	} else {
		digits = buf[:copy(buf[:], x.Big().String())]
	}
	whole := len(digits) - scale
	if whole > 0 {
		dst, digits = append(dst, digits[:whole]...), digits[whole:]
	} else {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
		for ; whole < 0; whole++ {
			dst = append(dst, '0')
		}
	}
	return append(dst, digits...)
}

func appendTrimmed(dst []byte, x Int128, scale int) []byte {
	dst = AppendNumber(dst, x, scale)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if dst[len(dst)-1] == '.' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// DayOf returns the date of a timestamp, rounding down as times before 1970 need.
func DayOf(micros int64) int64 {
	if micros < 0 {
		return (micros+1)/Day - 1
	}
	return micros / Day
}
