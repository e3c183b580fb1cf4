package delimited

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
)

// split reads the record at the start of text byte by byte, and appends its
// cells as they are written. It serves headers and unusual rows. end is the
// index of the record's line end, len(text) if it has none, or -1 if a quote is
// still open. Cells past the limit on columns are left out, but for the first.
func (d dialect) split(cells []string, text string) (_ []string, end int) {
	for at := 0; ; at++ {
		start := at
		for at < len(text) && d.isPadding(text[at]) {
			at++
		}
		for at < len(text) && text[at] == '"' {
			n := strings.IndexByte(text[at+1:], '"')
			if n < 0 {
				return cells, -1
			}
			at += n + 2
		}
		for at < len(text) && !d.isCut(text[at]) {
			at++
		}
		if len(cells) <= maxColumns {
			cells = append(cells, text[start:at])
		}
		if at == len(text) || text[at] == d.lineEnd {
			return cells, at
		}
	}
}

// content returns what a cell says: without its quotes, its guard or outer white
// space, and with CRLF as LF. Only text that has to change is copied: to the arena,
// if there is one.
func (d dialect) content(written string, arena *column.Arena) string {
	start, end := 0, len(written)
	for start < end && d.isPadding(written[start]) {
		start++
	}
	for start < end && d.isPadding(written[end-1]) {
		end--
	}
	s := written[start:end]
	if len(s) >= 2 && s[0] == '"' && s[len(s)-1] == '"' {
		if s = s[1 : len(s)-1]; hasEscapes(s) {
			s = unescape(s, arena)
		}
	}
	return cell.Unguard(cell.Trim(s))
}

func hasEscapes(s string) bool {
	for i := range len(s) {
		if s[i] == '"' || s[i] == '\r' {
			return true
		}
	}
	return false
}

func unescape(s string, arena *column.Arena) string {
	var out []byte
	if arena != nil {
		out = arena.Alloc(len(s))[:0]
	}
	for i := 0; i < len(s); i++ {
		if i+1 < len(s) && (s[i] == '"' && s[i+1] == '"' || s[i] == '\r' && s[i+1] == '\n') {
			i++
		}
		out = append(out, s[i])
	}
	return column.String(out)
}

// mayBeBlank reports whether c can be part of a row that says nothing.
func (d dialect) mayBeBlank(c byte) bool { return int8(c) <= '"' || c == d.separator }

// isBlank reports whether a record holds only separators, white space and empty quotes.
func (d dialect) isBlank(record string) bool {
	inQuotes, mayOpen := false, true
	for _, r := range record {
		switch {
		case r == '"' && (inQuotes || mayOpen):
			inQuotes, mayOpen = !inQuotes, false
		case r == rune(d.separator) && !inQuotes:
			mayOpen = true
		case cell.IsSpace(r):
			mayOpen = mayOpen && r <= ' ' && d.isPadding(byte(r))
		default:
			return false
		}
	}
	return !inQuotes
}
