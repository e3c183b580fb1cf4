package format

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
)

// CheckOptions returns the first setting that no reader can follow, by its name
// in a plan, with what is wrong and how to mend it. All three are "" if o is sound.
func CheckOptions(o Options) (setting, problem, mend string) {
	if _, ok := SeparatorNamed(o.Separator); !ok && o.Separator != "" {
		return "separator", fmt.Sprintf("%q cannot separate cells", o.Separator),
			`give one ASCII character that is not a letter, a digit or a quote, such as ";", or the word tab`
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
