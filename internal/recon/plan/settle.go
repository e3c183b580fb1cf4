package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/grid"
)

// settle works out what depends on both a file's settings and its fields.
func (s *sideScope) settle(r reading, isQuery bool) ([]format.Field, format.Options) {
	all, o := joinFields(r.supplied, r.fields), r.options
	if i := slices.IndexFunc(all, func(f declared) bool { return f.width > 0 }); i >= 0 && o.Format != format.Fixed {
		if o.Format != "" || isQuery {
			s.fail(all[i].at, "only a file of fixed width has fields with a width", "name the field's column with column:, or set format: fixed")
		}
		o.Format = format.Fixed
	}
	fields, before := make([]format.Field, len(all)), format.Field{}
	for i, f := range all {
		f.position(o, before)
		before = f.Field
		for _, name := range []string{f.Column, f.Debit, f.Sign} {
			s.checkColumn(o, name, f.at)
		}
		if f.isMinor {
			f.Units = s.minorUnits(f, all)
		}
		fields[i] = f.Field
	}
	if i := slices.IndexFunc(fields, func(f format.Field) bool { return f.Name == o.Continued }); i >= 0 {
		o.Continued = fields[i].Column
	}
	s.checkColumn(o, o.Continued, r.places["continue_if_empty"])
	if r.trailer != nil {
		o.Trailer, o.SkipFooter = s.settleTrailer(r.trailer, fields), max(o.SkipFooter, 1)
	}
	if r.balance != nil {
		o.Balances = s.settleBalance(r.balance, fields)
	}
	container, kind := o.Format, "the format "+o.Format
	if isQuery {
		container, kind = format.Parquet, "a query" // which also has nothing but named columns
	}
	if setting := o.Unfit(container); container != "" && setting != "" {
		s.fail(r.places[setting], fmt.Sprintf("%s does not apply to %s", setting, kind), "remove it, or give it on the entry of from that needs it")
	}
	return fields, o
}

// position places a field that names no column after all those of the field before.
func (f *declared) position(o format.Options, before format.Field) {
	last, lastLetter := 0, -1
	for _, name := range []string{before.Column, before.Debit, before.Sign} {
		span, _ := format.SpanNamed(name)
		last, lastLetter = max(last, span.End), max(lastLetter, format.ColumnLettered(name))
	}
	switch start := cmp.Or(f.start, last+1); {
	case o.Format == format.Fixed && f.width > 0:
		f.Column = fmt.Sprintf("%d-%d", start, start+f.width-1)
	case o.Format == format.Fixed || !o.NoHeader || f.isPlaced:
	case lastLetter >= 0:
		f.Column = format.ColumnLetters(lastLetter + 1)
	default:
		f.Column = strconv.Itoa(start)
	}
}

// checkColumn sees that a column is named in the way that its file allows.
func (s *sideScope) checkColumn(o format.Options, name string, at fault.Place) {
	_, isSpan := format.SpanNamed(name)
	isLettered := format.ColumnLettered(name) >= 0 && o.Format != format.CSV
	switch f := builtin.Named(o.Format); {
	case name == "":
	case f != nil:
		s.checkHeading(f, name, at)
	case o.Format == format.Fixed && !isSpan:
		s.fail(at, fault.Quote(name)+" is not a position in a line of fixed width", "give the field start: and width:, or a span such as column: 12-21")
	case o.Format != format.Fixed && o.NoHeader && grid.Counted(name) < 0 && !isLettered:
		s.fail(at, "with header: false, there is no column "+fault.Quote(name), "give its number, counting from 1, as in column: 3")
	}
}

// minorUnits follows the side's currency, and without one the field's own scale.
func (s *sideScope) minorUnits(f declared, all []declared) *format.Units {
	units, name := &format.Units{Digits: int(f.Type.Scale)}, s.currencyName
	switch code := strings.Trim(name, "'"); {
	case slices.ContainsFunc(all, func(d declared) bool { return d.Name == name && d.Type.Kind == column.Text }):
		units.Currency = name
	case currencyCode.MatchString(code):
		units.Digits = format.MinorDigits(code)
	case name != "":
		s.fail(f.at, "units: minor needs a currency that is a field of the file or a code, and this side works its own out",
			"say how many decimal places the column leaves out, as in implied_decimals: 2")
	case units.Digits == 0:
		s.fail(f.at, "units: minor needs a side's currency or a field's decimal places", "declare the field as decimal(2)")
	}
	return units
}
