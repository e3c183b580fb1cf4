package parquet

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	schema "github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/records"
)

// spelling turns a value that is not null into a cell.
type spelling func(parquet.Value) records.Cell

func plainly(spell func(parquet.Value) string) spelling {
	return func(v parquet.Value) records.Cell { return records.Cell{Text: spell(v), Plain: true} }
}

const localTime = "2006-01-02 15:04:05.999999"

// spellingOf returns how to read a column, and its type if that is certain.
func spellingOf(t parquet.Type) (spelling, column.Type) {
	whole := func(v parquet.Value) int64 {
		if v.Kind() == parquet.Int32 {
			return int64(v.Int32())
		}
		return v.Int64()
	}
	var logical any
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	switch l := logical.(type) {
	case *schema.DecimalType:
		return plainly(func(v parquet.Value) string {
			if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
				return scaled(strconv.FormatInt(whole(v), 10), l.Scale)
			}
			return scaled(twosComplement(v.ByteArray()).String(), l.Scale)
		}), column.Type{Kind: column.Decimal, Scale: uint8(min(max(l.Scale, 0), column.MaxDigits))}
	case *schema.DateType:
		return plainly(func(v parquet.Value) string { return time.Unix(whole(v)*86_400, 0).UTC().Format(time.DateOnly) }), column.Type{Kind: column.Date}
	case *schema.TimestampType:
		layout := localTime
		if l.IsAdjustedToUTC {
			layout += "Z"
		}
		return plainly(func(v parquet.Value) string { return instant(whole(v), l.Unit).Format(layout) }), column.Type{Kind: column.Timestamp}
	case *schema.TimeType:
		return plainly(func(v parquet.Value) string { return instant(whole(v), l.Unit).Format("15:04:05.999999") }), column.Type{Kind: column.Text}
	case *schema.UUIDType:
		return plainly(func(v parquet.Value) string {
			var b [16]byte
			copy(b[:], v.ByteArray())
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}), column.Type{Kind: column.Text}
	case *schema.IntType:
		if !l.IsSigned {
			return plainly(func(v parquet.Value) string {
				if v.Kind() == parquet.Int32 {
					return strconv.FormatUint(uint64(v.Uint32()), 10)
				}
				return strconv.FormatUint(v.Uint64(), 10)
			}), column.Type{}
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return plainly(func(v parquet.Value) string { return strconv.FormatBool(v.Boolean()) }), column.Type{Kind: column.Text}
	case parquet.Int32, parquet.Int64:
		return plainly(func(v parquet.Value) string { return strconv.FormatInt(whole(v), 10) }), column.Type{}
	case parquet.Int96: // Hive's and Spark's old timestamps: nanoseconds, and then a Julian day
		return plainly(func(v parquet.Value) string {
			const unixDay = 2_440_588
			b := v.Bytes()
			return time.Unix((int64(binary.LittleEndian.Uint32(b[8:]))-unixDay)*86_400, int64(binary.LittleEndian.Uint64(b))).UTC().Format(localTime + "Z")
		}), column.Type{Kind: column.Timestamp}
	case parquet.Float:
		return plainly(func(v parquet.Value) string { return strconv.FormatFloat(float64(v.Float()), 'f', -1, 32) }), column.Type{}
	case parquet.Double:
		return plainly(func(v parquet.Value) string { return cell.Float(v.Double()) }), column.Type{}
	}
	return func(v parquet.Value) records.Cell { return records.Cell{Text: column.String(v.ByteArray())} }, column.Type{}
}

func instant(n int64, unit schema.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *schema.MilliSeconds:
		return time.UnixMilli(n).UTC()
	case *schema.MicroSeconds:
		return time.UnixMicro(n).UTC()
	}
	return time.Unix(0, n).UTC()
}

func twosComplement(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// scaled puts a point before the last places of some digits.
func scaled(digits string, places int32) string {
	const zeros = "00000000000000000000000000000000000000000000000000000000000000000000000000000"
	sign := ""
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	if places <= 0 || int(places) >= len(zeros) {
		return sign + digits + zeros[:min(max(-int(places), 0), len(zeros))]
	}
	digits = zeros[:max(int(places)+1-len(digits), 0)] + digits
	return sign + digits[:len(digits)-int(places)] + "." + digits[len(digits)-int(places):]
}
