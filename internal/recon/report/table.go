package report

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// table is a heading and its rows: a label on the left, then figures.
type table [][]string

// write lays the table out after a blank line, unless it is only a heading.
func (t table) write(b *strings.Builder) {
	const (
		leastLabel  = 20 // so that short tables line up with each other
		leastFigure = 10
		mostName    = 48 // names may be shortened; figures never are
	)
	if len(t) < 2 {
		return
	}
	widths := make([]int, len(t[0]))
	for r, row := range t {
		for c, cell := range row {
			row[c] = Printable(cell)
			if r == 0 || c == 0 {
				row[c] = runewidth.Truncate(row[c], mostName, "...")
			}
			widths[c] = max(widths[c], runewidth.StringWidth(row[c]))
		}
	}
	b.WriteByte('\n')
	for _, row := range t {
		line := runewidth.FillRight(row[0], max(widths[0], leastLabel))
		for c := 1; c < len(row); c++ {
			if widths[c] > 0 {
				line += "  " + runewidth.FillLeft(row[c], max(widths[c], leastFigure))
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// Printable spells out, as escapes, whatever in a text could move a terminal's
// cursor, change its state or reorder the line.
func Printable(text string) string {
	var b strings.Builder
	for text != "" {
		r, n := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && n == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.Quote(text[:n]), `"`))
		} else {
			b.WriteString(text[:n])
		}
		text = text[n:]
	}
	return b.String()
}
