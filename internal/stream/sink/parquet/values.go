package parquet

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/wire"
)

// converter returns a value in its column's type, or false if that cannot hold it exactly. The value lasts until the next call.
type converter func(text string) (pq.Value, bool)

// mostDigits is the widest decimal that Spark, Hive, Trino and DuckDB read.
const mostDigits = 38

func typeOf(c change.Column) (pq.Node, converter) {
	switch {
	case c.Kind == change.Boolean:
		return pq.Leaf(pq.BooleanType), func(text string) (pq.Value, bool) {
			return pq.BooleanValue(text == "true"), text == "true" || text == "false"
		}
	case c.Kind == change.Integer && c.Size > 0 && (c.Size < 64 || c.Size == 64 && !c.Unsigned):
		return pq.Int(64), func(text string) (pq.Value, bool) {
			n, err := strconv.ParseInt(text, 10, 64)
			return pq.Int64Value(n), err == nil
		}
	case c.Kind == change.Integer && c.Size == 64: // few readers have an unsigned type
		return decimal(20, 0)
	case c.Kind == change.Integer:
		return decimal(mostDigits, 0)
	case c.Kind == change.Decimal && c.Size > 0 && c.Size <= mostDigits && c.Scale >= 0 && c.Scale <= c.Size:
		return decimal(c.Size, c.Scale)
	case c.Kind == change.Float && c.Size == 32:
		return pq.Leaf(pq.FloatType), func(text string) (pq.Value, bool) {
			x, err := strconv.ParseFloat(text, 32)
			return pq.FloatValue(float32(x)), err == nil
		}
	case c.Kind == change.Float:
		return pq.Leaf(pq.DoubleType), func(text string) (pq.Value, bool) {
			x, err := strconv.ParseFloat(text, 64)
			return pq.DoubleValue(x), err == nil
		}
	case c.Kind == change.Date:
		return pq.Date(), func(text string) (pq.Value, bool) {
			t, err := time.Parse(time.DateOnly, text)
			return pq.Int32Value(int32(t.Unix() / (24 * 60 * 60))), err == nil
		}
	case c.Kind == change.Timestamp:
		return pq.TimestampAdjusted(pq.Microsecond, false), moment(time.DateTime)
	case c.Kind == change.Instant:
		return pq.Timestamp(pq.Microsecond), moment(time.RFC3339)
	case c.Kind == change.Bytes:
		return pq.Leaf(pq.ByteArrayType), asItIs
	}
	return pq.String(), asItIs
}

func asItIs(text string) (pq.Value, bool) { return pq.ByteArrayValue(wire.Bytes(text)), true }

func moment(layout string) converter {
	return func(text string) (pq.Value, bool) {
		const longestFraction = len("123456")
		t, err := time.Parse(layout, text)
		_, fraction, _ := strings.Cut(strings.TrimSuffix(text, "Z"), ".")
		return pq.Int64Value(t.UnixMicro()), err == nil && len(fraction) <= longestFraction
	}
}

func decimal(precision, scale int) (pq.Node, converter) {
	const int32Digits, int64Digits = 9, 18
	if precision <= int32Digits { // the format advises it, and the library writes to the log otherwise
		return pq.Decimal(scale, precision, pq.Int32Type), func(text string) (pq.Value, bool) {
			_, low, ok := unscaled(text, precision, scale)
			return pq.Int32Value(int32(low)), ok
		}
	}
	if precision <= int64Digits {
		return pq.Decimal(scale, precision, pq.Int64Type), func(text string) (pq.Value, bool) {
			_, low, ok := unscaled(text, precision, scale)
			return pq.Int64Value(int64(low)), ok
		}
	}
	b := make([]byte, 16)
	return pq.Decimal(scale, precision, pq.FixedLenByteArrayType(len(b))), func(text string) (pq.Value, bool) {
		high, low, ok := unscaled(text, precision, scale)
		binary.BigEndian.PutUint64(b, high)
		binary.BigEndian.PutUint64(b[8:], low)
		return pq.FixedLenByteArrayValue(b), ok
	}
}

// unscaled returns a number times ten to the scale, in two's complement.
func unscaled(text string, precision, scale int) (high, low uint64, ok bool) {
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	ok = len(whole)+len(fraction) > 0
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if !ok || len(whole) > precision-scale || len(fraction) > scale {
		return 0, 0, false
	}
	for i := range len(whole) + scale {
		var digit byte
		if i < len(whole) {
			digit = whole[i] - '0'
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)] - '0'
		}
		if digit > 9 {
			return 0, 0, false
		}
		over, times10 := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(times10, uint64(digit), 0)
		high = high*10 + over + carry
	}
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	return high, low, true
}
