// Package column holds exact values in typed vectors and batches.
//
// Every value but text is a whole number: a decimal counts units of its last
// place, a date days and a timestamp microseconds since 1970 (UTC). No float
// is involved. Text points into buffers that are reused, so whoever keeps a
// string beyond the batch must clone it.
package column

import "fmt"

// Kind is a type without its scale.
type Kind uint8

// The kinds. Partitions store these numbers, so new ones go last.
const (
	None Kind = iota // an untyped null, or a column that does not exist yet
	Text
	Integer
	Decimal
	Date
	Timestamp
	Boolean  // 0 or 1
	Interval // microseconds
)

// MaxDigits is how many digits a number may have, and so the largest scale.
const MaxDigits = 38

// Type is the type of a field or an expression.
type Type struct {
	Kind  Kind
	Scale uint8 // decimal places; 0 for other kinds
}

// DecimalType returns the type decimal(scale).
func DecimalType(scale int) Type { return Type{Kind: Decimal, Scale: uint8(scale)} }

// IsNumber reports whether t is an integer or a decimal.
func (t Type) IsNumber() bool { return t.Kind == Integer || t.Kind == Decimal }

// String spells the type as a plan does.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d)", t.Scale)
	}
	return [...]string{"null", "text", "integer", "", "date", "timestamp", "boolean", "interval"}[t.Kind]
}

// Value is a single value, such as a constant in an expression.
type Value struct {
	Null   bool
	Text   string
	Number Int128
}
