package xlsx

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/records"
)

// number is a stored number, with what its style says that it is.
type number struct {
	isDate   bool
	hasTime  bool // so midnight is a time, and not just the day
	digits   int  // to which it is shown padded with zeros
	from1904 bool
}

var (
	literals   = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i)general|G/\S+|[eE][+-]`)
	digitCodes = regexp.MustCompile(`#|(^|[^0.,sS])0`) // but not the fraction of a second
	dateCodes  = regexp.MustCompile(`[yYmMdDhHsS]`)
)

// styled returns n in a number format. Those with no code are the standard's own.
func (n number) styled(id int, code string) *number {
	switch {
	case code == "":
		n.isDate = id >= 14 && id <= 22 || id >= 27 && id <= 36 || id >= 45 && id <= 47 || id >= 50 && id <= 58
		n.hasTime = id >= 18 && id <= 22 || id >= 45 && id <= 47
	case strings.Trim(code, "0") == "":
		n.digits = len(code)
	default:
		code = literals.ReplaceAllString(code, "")
		n.isDate = dateCodes.MatchString(code) && !digitCodes.MatchString(code)
		n.hasTime = n.isDate && strings.ContainsAny(code, "hH")
	}
	return &n
}

const keptDigits = 15

var (
	notANumber = &cell.Problem{What: "is stored as a number, but is not one", Mend: "open the workbook and save it again"}
	isADate    = &cell.Problem{What: "is a date in the sheet, not a number", Mend: "check the cell's format, and the field's type"}
	notADay    = &cell.Problem{What: "is not a day that a sheet can hold", Mend: "check the cell"}
	longNumber = &cell.Problem{
		What: "may be damaged: it is stored as a number, of which a spreadsheet keeps 15 digits",
		Mend: "as a key it can miss its counterpart or meet a wrong one, so export the column as text",
	}
)

func plain(text string) grid.Reading {
	return grid.Reading{Cell: records.Cell{Text: text, Plain: true}}
}

func spoiled(text string, problem *cell.Problem) grid.Reading {
	return grid.Reading{Cell: records.Cell{Text: text}, Problem: problem}
}

func (n *number) Read(stored string, f *format.Field) grid.Reading {
	x, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsInf(x, 0) || math.IsNaN(x) {
		return spoiled(stored, notANumber)
	}
	wantsDate := f.Type.Kind == column.Date || f.Type.Kind == column.Timestamp
	const yearsOf1904, serialsBelow = 1462, 100_000
	if n.from1904 && (n.isDate && x >= 1 || wantsDate && x < serialsBelow) {
		x, stored = x+yearsOf1904, cell.Significant(x+yearsOf1904)
	}
	if n.isDate {
		return n.readDate(x, f, wantsDate)
	}
	isWhole := !strings.ContainsAny(stored, ".eE")
	r := plain(stored)
	if !isWhole && (len(stored) > keptDigits || x == math.Trunc(x) || strings.ContainsAny(stored, "eE")) {
		r.Text = cell.Significant(x)
	}
	switch {
	case wantsDate: // a day's number, or figures such as 20260131
		r.Plain = false
	case f.Type.Kind == column.Decimal:
	case math.Abs(x) >= 1e15:
		r.Doubt = longNumber
	case !f.Type.IsNumber() && len(r.Text) < n.digits && x >= 0 && x == math.Trunc(x):
		r.Text = strings.Repeat("0", n.digits-len(r.Text)) + r.Text
	}
	return r
}

func (n *number) readDate(days float64, f *format.Field, wantsDate bool) grid.Reading {
	// Before March 1900 a sheet's calendar has a day that never was.
	const firstSure, pastLast = 61, 2_958_466
	if days >= 0 && days < 1 && !wantsDate && !f.Type.IsNumber() {
		return plain(cell.SerialTime(days).Format("15:04:05.999"))
	}
	if days < firstSure || days >= pastLast {
		return spoiled(cell.Significant(days), notADay)
	}
	layout := time.DateOnly
	if n.hasTime || days != math.Trunc(days) {
		layout = "2006-01-02 15:04:05.999"
	}
	text := cell.SerialTime(days).Format(layout)
	if f.Type.IsNumber() {
		return spoiled(text, isADate)
	}
	return plain(text)
}

// flawed is a cell that has no value to give.
type flawed cell.Problem

func (p *flawed) Read(stored string, _ *format.Field) grid.Reading {
	return spoiled(stored, (*cell.Problem)(p))
}

var (
	formulaError = &flawed{What: "is a formula's error", Mend: "mend the formula, or clear the cell"}
	uncalculated = &flawed{What: "is a formula that was never calculated", Mend: "open the workbook and save it again"}
)

// isoDate is a date that is stored as text.
type isoDate struct{ style *number }

func (d isoDate) Read(stored string, _ *format.Field) grid.Reading {
	if d.style.hasTime {
		return plain(stored)
	}
	return plain(strings.TrimSuffix(stored, "T00:00:00"))
}
