package format

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
)

// Options are a side's reading settings. The zero value suits a plain CSV.
type Options struct {
	Format       string // a container or a built-in format; "" goes by the file
	Member       string // a glob that picks the file inside a zip
	Separator    string // "" finds it from the header
	Encoding     string // "" is UTF-8, or what a byte-order mark says
	Sheet        string // its name, or its number from 1; "" is the one that has the fields
	Range        string // the cells of a sheet to look in, such as B3:F90
	Widths       string // what fixed width counts: "bytes", "characters" or "" if not stated
	NoHeader     bool
	SkipRows     int // lines, or a sheet's rows, at the top that are not looked at
	SkipFooter   int // rows at the end that are not records; blank ones do not count
	PadShortRows bool
	// Continued is a Field's Column. A row in which that is empty continues the text of the row above.
	Continued string
	Trailer   *Trailer
	Balances  *Balances

	DecimalMark byte   // '.', ',' or 0 if not stated
	DateOrder   string // "dmy", "mdy", "ymd" or "" if not stated
	Calendar    Calendar

	SplitBatches   bool // a statement's entry gives a row for each of its details, if they add up to it
	WarnOfControls bool // a total that disagrees with the rows is only a warning
	OfferRejects   bool // a bad record stops the run, so its mend should name max_rejects
}

// Calendar says how written times become timestamps and business dates. Zones
// are names or offsets, and "" if not stated.
type Calendar struct {
	Business string // the plan's zone
	Written  string // the side's: that of times which give none
	CutOff   int    // as in cell.Calendar
}

// of loads each zone once, since a parser skips converting between two that are the same.
func (c Calendar) of(f Field) cell.Calendar {
	written, days := cmp.Or(f.Zone, c.Written, c.Business), cmp.Or(c.Business, c.Written, f.Zone)
	zones := map[string]*time.Location{}
	for _, name := range []string{written, days} {
		zones[name] = column.LoadZone(name)
	}
	return cell.Calendar{Written: zones[written], Held: zones[c.Business], Days: zones[days], CutOff: c.CutOff}
}

// Trailer says where a footer states the count and totals of the records.
type Trailer struct {
	Pattern *regexp.Regexp // picks the row, and may hold the figures in named groups
	Count   string         // a column, or "" if the count is not stated or is in the pattern
	Totals  []Total
	// Others is how many rows that are not records the count includes.
	Others int64
}

// Total is the sum of a field, and where a trailer states it.
type Total struct {
	Field  string // its Name
	Column string // "" if it is in the pattern
	Group  string // its name there
}

// Parser returns a reader of a field's values.
func (o Options) Parser(f Field) (p cell.Parser, err error) {
	p = cell.Parser{Type: f.Type, Mark: o.DecimalMark, CR: f.CR}
	if f.Type.Kind == column.Date || f.Type.Kind == column.Timestamp {
		p.Calendar = o.Calendar.of(f)
	}
	p.Order, _ = cell.OrderNamed(o.DateOrder)
	if f.Layout != "" {
		p.Layout, err = cell.NewLayout(f.Layout)
	}
	return p, err
}

// Picks reports whether a file inside a zip is the one to read.
func (o Options) Picks(baseName string) bool {
	matches, _ := path.Match(o.Member, baseName) // a bad pattern matches nothing
	return matches || o.Member == "" || o.Member == baseName
}

// CheckOptions returns the first setting that no reader can follow, by its name
// in a plan, with what is wrong and how to mend it. All three are "" if o is sound.
func CheckOptions(o Options) (setting, problem, mend string) {
	if _, ok := SeparatorNamed(o.Separator); !ok && o.Separator != "" && !isLongSeparator(o.Separator) {
		return "separator", fmt.Sprintf("%q cannot separate cells", o.Separator),
			`give up to 16 characters that are not letters, digits or quotes, such as ";" or "|@|", or the word tab`
	}
	if _, ok := EncodingNamed(o.Encoding); !ok {
		return "encoding", fmt.Sprintf("%q is not a known encoding", o.Encoding),
			"use a name such as utf-8, utf-16le, gb18030, big5, shift_jis or windows-1252"
	}
	if o.DecimalMark != 0 && o.DecimalMark != '.' && o.DecimalMark != ',' {
		return "decimal", fmt.Sprintf("%q is not a decimal mark", string(rune(o.DecimalMark))), `use "." or ","`
	}
	if _, ok := cell.OrderNamed(o.DateOrder); !ok {
		return "date_order", fmt.Sprintf("%q is not an order of day, month and year", o.DateOrder), "use dmy, mdy or ymd"
	}
	if _, ok := AreaNamed(o.Range); !ok {
		return "range", fmt.Sprintf("%q is not a range of cells", o.Range), "give the top left cell, such as B3, or both corners, such as B3:F90"
	}
	return "", "", ""
}

// CheckLayout says what is wrong, if anything, with reading a field of type t
// by a strftime pattern.
func CheckLayout(pattern string, t column.Type) error {
	if pattern == "" {
		return nil
	}
	if t.Kind != column.Date && t.Kind != column.Timestamp {
		return fmt.Errorf("format: is for dates and timestamps, and this field is %v; remove it or change the type", t)
	}
	_, err := cell.NewLayout(pattern)
	return err
}

var separatorNames = map[string]byte{"comma": ',', "semicolon": ';', "pipe": '|', "tab": '\t', `\t`: '\t'}

// SeparatorNamed returns the separator that a plan gives or names.
func SeparatorNamed(name string) (byte, bool) {
	if len(name) != 1 {
		c, ok := separatorNames[strings.ToLower(name)]
		return c, ok
	}
	r := rune(name[0])
	return name[0], r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("\x00\"\r\n", r)
}

func isLongSeparator(s string) bool {
	const longest = 16
	return len(s) > 1 && utf8.RuneCountInString(s) <= longest && !strings.ContainsAny(s, "\x00\"\r\n") &&
		utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// encodingAliases are common names that the WHATWG's list lacks.
var encodingAliases = map[string]string{
	"": "utf-8", "utf-8-sig": "utf-8", "utf16": "utf-16", "latin-1": "latin1",
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5",
}

// EncodingNamed returns the encoding that a plan names; "" is UTF-8.
func EncodingNamed(name string) (encoding.Encoding, bool) {
	if alias, ok := encodingAliases[strings.ToLower(name)]; ok {
		name = alias
	}
	e, err := htmlindex.Get(name)
	// The list maps encodings that it does not support to one that reads nothing.
	return e, err == nil && e != encoding.Replacement
}
