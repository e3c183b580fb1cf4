package expr

import "github.com/tieout/tieout/internal/column"

// Common returns the type that a and b both widen to, if there is one.
func Common(a, b column.Type) (column.Type, bool) {
	switch {
	case a == b || b.Kind == column.None:
		return a, true
	case a.Kind == column.None:
		return b, true
	case a.IsNumber() && b.IsNumber():
		return column.DecimalType(int(max(a.Scale, b.Scale))), true
	case isMoment(a) && isMoment(b):
		return timestampType, true
	}
	return column.Type{}, false
}

// factor returns how many units of the wider type make one of the narrower.
func factor(narrow, wide column.Type) column.Int128 {
	switch {
	case narrow == dateType && wide == timestampType:
		return column.Int(column.Day)
	case narrow.IsNumber() && wide.IsNumber():
		return column.Pow10(int(wide.Scale - narrow.Scale))
	}
	return one
}

func isMoment(t column.Type) bool { return t == dateType || t == timestampType }

func isNone(t column.Type) bool { return t.Kind == column.None }

func numberType(scale int) column.Type {
	if scale <= 0 {
		return integerType
	}
	return column.DecimalType(scale)
}

// aType names a type in a sentence.
func aType(t column.Type) string {
	switch t.Kind {
	case column.None, column.Text:
		return t.String()
	case column.Integer, column.Interval:
		return "an " + t.String()
	}
	return "a " + t.String()
}

func (e *Expr) isNull() bool { return e.Op == Const && e.Value.Null }
