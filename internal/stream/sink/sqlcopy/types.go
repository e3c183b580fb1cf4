package sqlcopy

import (
	"math"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
)

// holds has, for the kind of a column, the other kinds whose values it can take.
var holds = map[change.Kind][]change.Kind{
	change.Boolean:   {change.Integer},
	change.Integer:   {change.Boolean, change.Decimal},
	change.Decimal:   {change.Boolean, change.Integer},
	change.Text:      {change.Boolean, change.Integer, change.Decimal, change.Float, change.Date, change.Time, change.Timestamp, change.Instant, change.JSON},
	change.Bytes:     {change.Text, change.JSON},
	change.Timestamp: {change.Date, change.Instant},
	change.Instant:   {change.Date, change.Timestamp},
	change.JSON:      {change.Text},
}

// widened returns a column that holds the values of two, or the first if there is none.
func widened(have, want change.Column) change.Column {
	is := func(c change.Column, kinds ...change.Kind) bool { return slices.Contains(kinds, c.Kind) }
	switch {
	case is(have, change.Integer) && is(want, change.Integer) && want.Size > 0:
		if have.Unsigned == want.Unsigned {
			return change.Column{Kind: change.Integer, Size: max(have.Size, want.Size), Unsigned: have.Unsigned}
		}
		return change.Column{Kind: change.Integer, Size: max(signedBits(have), signedBits(want))}
	case is(have, change.Integer, change.Decimal) && is(want, change.Integer, change.Decimal):
		if have, want = asDecimal(have), asDecimal(want); have.Size == 0 || want.Size == 0 {
			return change.Column{Kind: change.Decimal}
		}
		scale := max(have.Scale, want.Scale)
		return change.Column{Kind: change.Decimal, Size: max(have.Size-have.Scale, want.Size-want.Scale) + scale, Scale: scale}
	case is(have, change.Float) && is(want, change.Float) && want.Size != 32, is(have, change.Date) && is(want, change.Timestamp, change.Instant):
		return want
	case is(want, change.Text) && (is(have, change.Integer, change.Decimal, change.Date, change.JSON) || is(have, change.Text) && have.Type != want.Type):
		return change.Column{Kind: change.Text}
	}
	return have
}

func signedBits(c change.Column) int {
	if c.Unsigned {
		return c.Size + 1
	}
	return c.Size
}

// asDecimal returns the decimal that holds a number, with a scale from 0 to its size.
func asDecimal(c change.Column) change.Column {
	const widestInteger = 65
	switch {
	case c.Kind == change.Integer && c.Size == 0:
		return change.Column{Kind: change.Decimal, Size: widestInteger}
	case c.Kind == change.Integer:
		return change.Column{Kind: change.Decimal, Size: int(math.Ceil(float64(signedBits(c)-1) * math.Log10(2)))}
	case c.Size == 0:
		return change.Column{Kind: change.Decimal}
	}
	scale := max(c.Scale, 0)
	return change.Column{Kind: change.Decimal, Size: max(c.Size-c.Scale, 0) + scale, Scale: scale}
}
