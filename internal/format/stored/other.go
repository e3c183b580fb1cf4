package stored

import (
	"strings"

	"github.com/tieout/tieout/internal/format/cell"
)

// Recognize names what is often sent in place of a table, given the start of the text.
func Recognize(text string) (what, mend string) {
	start := cell.Trim(text[:min(len(text), 512)])
	begins := func(prefixes ...string) bool {
		for _, p := range prefixes {
			if len(start) >= len(p) && (start[:len(p)] == p || p[0] == '<' && strings.EqualFold(start[:len(p)], p)) {
				return true
			}
		}
		return false
	}
	switch {
	case cell.Trim(text) == "":
		return "empty", "check that it arrived whole"
	case begins("PK\x03\x04"):
		return "a workbook or a zip archive", "check format: on this side"
	case begins("\xd0\xcf\x11\xe0", "\ufffd\ufffd\x11\ufffd"):
		return "an old .xls workbook, or one with a password", "save it as .xlsx without a password, or as CSV"
	case begins("SQLite format 3"):
		return "an SQLite database", "give the side a query:, or for init name a table, as in books.db#orders"
	case begins("%PDF"):
		return "a PDF", "export the same data as CSV"
	case begins("<!doctype", "<html", "<head", "<body", "<table", "<?xml", "<xml", "<error"):
		return "a web page or XML", "check that the download did not save an error page, and format: on this side"
	case strings.Contains(start, "\x00"):
		return "not UTF-8 text", "if it is text, name its encoding on this side, such as encoding: utf-16le"
	}
	return "", ""
}
