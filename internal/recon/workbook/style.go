package workbook

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"
)

// style is how a cell is stored and shown. It is also its place in styles.xml.
type style uint8

const (
	_ style = iota // of cells that were never written
	plainText
	cutText
	longNumber // a number kept as text
	strong
	heading
	numberHeading
	truth // the first that is not text
	date
	seconds
	milliseconds
	digits
	grouped // with no decimal places; each style after it has one more
	styles  = grouped + mostDecimals + 1
)

func (s style) isText() bool { return s < truth }

// format is for dates and numbers.
func (s style) format() string {
	switch s {
	case date:
		return `yyyy\-mm\-dd`
	case seconds:
		return `yyyy\-mm\-dd\ hh:mm:ss`
	case milliseconds:
		return `yyyy\-mm\-dd\ hh:mm:ss.000`
	case digits:
		return "0"
	}
	return strings.TrimSuffix("#,##0."+strings.Repeat("0", int(s-grouped)), ".")
}

// ruler ignores the locale, which must not change a result.
var ruler = &runewidth.Condition{StrictEmojiNeutral: true}

// width returns about how many digits wide a cell is shown.
func (s style) width(stored string) int {
	switch {
	case stored == "":
		return 0
	case s.isText():
		const mostMeasured = 4 * widest // bytes
		return ruler.StringWidth(stored[:min(len(stored), mostMeasured)])
	case s == truth:
		return len("FALSE")
	case s < digits:
		return len(s.format()) - strings.Count(s.format(), `\`)
	}
	return len(stored) + len(stored)/4
}

func stylesXML() string {
	const general, text, firstCustom = 0, 49, 164 // numbers of formats
	var formats, looks strings.Builder
	for s := range styles {
		number, font, fill, align := general, 0, 0, "general"
		if s > truth {
			number = firstCustom + int(s-date)
			fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, number, s.format())
		} else if s != 0 && s.isText() {
			number = text // so that it stays text when someone edits it
		}
		switch s {
		case heading, numberHeading:
			font, fill = 1, 2
		case strong:
			font = 1
		}
		if s == longNumber || s == numberHeading {
			align = "right"
		}
		fmt.Fprintf(&looks, `<xf numFmtId="%d" fontId="%d" fillId="%d" borderId="0" xfId="0" applyNumberFormat="1" `+
			`applyFont="1" applyFill="1" applyAlignment="1"><alignment horizontal="%s"/></xf>`, number, font, fill, align)
	}
	const face = `<sz val="11"/><name val="Calibri"/><family val="2"/>`
	return fmt.Sprintf(`<styleSheet xmlns="%s"><numFmts count="%d">%s</numFmts>`+
		`<fonts count="2"><font>`+face+`</font><font><b/>`+face+`</font></fonts>`+
		`<fills count="3"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>`+
		`<fill><patternFill patternType="solid"><fgColor rgb="FFE7ECF2"/></patternFill></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`+
		`<cellXfs count="%d">%s</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		mainSpace, styles-date, &formats, styles, &looks)
}

// The widths of columns, in digits.
const narrowest, widest = 8, 70

// Widths are those of the widest cells of some rows. They have to be known
// before a sheet's first row, and a number that lacks room is shown as ####.
type Widths []int

// Measure takes a row into account.
func (w *Widths) Measure(row string) {
	i := 0
	for s, stored := range cells(row) {
		// No text is wider than its bytes, and most are ruled out by that.
		if i >= len(*w) || !s.isText() || len(stored) > (*w)[i] {
			w.widen(i, s.width(stored))
		}
		i++
	}
}

func (w *Widths) widen(i, width int) {
	for i >= len(*w) {
		*w = append(*w, 0)
	}
	(*w)[i] = max((*w)[i], width)
}
