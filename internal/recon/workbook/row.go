package workbook

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// What a spreadsheet can hold.
const (
	// MostCharacters fit a cell. One past U+FFFF counts as two.
	MostCharacters = 32_767
	mostDigits     = 15
	mostDecimals   = 30

	// A date is a count of days. Spreadsheets disagree on those before March 1900.
	unixSerial, firstSerial, lastSerial = 25_569, 61, 2_958_465
)

// Row is packed cells. Each is a
// style and the text that the file will store.
type Row []byte

func (r *Row) add(s style, stored string) { *r = wire.AppendText(append(*r, byte(s)), stored) }

func cells(row string) iter.Seq2[style, string] {
	return func(yield func(style, string) bool) {
		for in := wire.Reader(row); in != ""; {
			s := style(in[0])
			if in = in[1:]; !yield(s, in.Text()) {
				return
			}
		}
	}
}

// Text adds text, or an empty cell for "". What is too long is cut, and says so.
func (r *Row) Text(text string) { r.text(plainText, text) }

func (r *Row) text(s style, text string) {
	if len(text) > MostCharacters {
		const roomForNote = 60
		if start := fit(text, MostCharacters); len(start) < len(text) {
			start = fit(text, MostCharacters-roomForNote)
			s, text = cutText, fmt.Sprintf("%s… [%d more characters]", start, utf8.RuneCountInString(text[len(start):]))
		}
	}
	r.add(s, text)
}

// Cut adds text that its caller had to shorten, and that says so.
func (r *Row) Cut(text string) { r.text(cutText, text) }

// fit returns the start of text that has at most so many characters, as a spreadsheet counts them.
func fit(text string, most int) string {
	for i, c := range text {
		if most -= utf16.RuneLen(c); most < 0 {
			return text[:i]
		}
	}
	return text
}

// Amount adds a decimal such as -1234.50, to be shown with as many places, or an empty cell for "".
func (r *Row) Amount(decimal string) {
	_, fraction, _ := strings.Cut(decimal, ".")
	r.number(grouped+style(len(fraction)), decimal)
}

// number keeps as text what a spreadsheet would round.
func (r *Row) number(s style, decimal string) {
	whole, fraction, _ := strings.Cut(decimal, ".")
	whole, significant := strings.TrimLeft(whole, "-0"), strings.TrimRight(fraction, "0")
	if whole == "" {
		significant = strings.TrimLeft(significant, "0")
	}
	if len(whole)+len(significant) > mostDigits || len(fraction) > mostDecimals {
		s = longNumber
	}
	r.add(s, decimal)
}

// Value adds a value of any type. An id is text, whatever its type.
func (r *Row) Value(x column.Value, t column.Type, id bool) {
	var buffer [64]byte
	switch n := int64(x.Number.Lo); {
	case x.Null:
		r.Text("")
	case t.Kind == column.Text:
		r.Text(x.Text)
	case t.Kind == column.Date && inCalendar(n):
		r.add(date, column.String(strconv.AppendInt(buffer[:0], n+unixSerial, 10)))
	case t.Kind == column.Timestamp && inCalendar(column.DayOf(n)):
		r.timestamp(n)
	case t.Kind == column.Boolean:
		r.add(truth, strconv.FormatInt(n, 10))
	case id || !t.IsNumber():
		r.add(plainText, column.String(x.Append(buffer[:0], t)))
	case t.Kind == column.Integer:
		r.number(digits, column.String(x.Append(buffer[:0], t)))
	default:
		r.Amount(column.String(x.Append(buffer[:0], t)))
	}
}

func inCalendar(day int64) bool { return day+unixSerial >= firstSerial && day+unixSerial <= lastSerial }

// timestamp stores twelve places of a day, which is finer than a microsecond.
func (r *Row) timestamp(micros int64) {
	const places, wholeDay = 12, 1_000_000_000_000
	day, s := column.DayOf(micros), seconds
	if micros%column.Second != 0 {
		s = milliseconds
	}
	// A day is 864e8 microseconds. Rounding up keeps a whole second from being shown as the one before.
	part := ((micros-day*column.Day)*10_000 + 863) / 864
	var buffer [32]byte
	r.add(s, column.String(column.AppendNumber(buffer[:0], column.Int((day+unixSerial)*wholeDay+part), places)))
}

// Plain adds a number that is spelled as results show it, and anything else as text.
func (r *Row) Plain(text string) {
	_, fraction, hasPoint := strings.Cut(text, ".")
	if _, err := column.ParseNumber(text, len(fraction)); err == nil && hasPoint {
		r.Amount(text)
	} else {
		r.Text(text)
	}
}
