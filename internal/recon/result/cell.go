package result

import (
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true}

// startsFormula reports whether a spreadsheet could take text for a formula.
func startsFormula(s string) bool {
	if s == "" {
		return false
	}
	c := s[0]
	return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r'
}

// AppendText adds a cell of text, which stays text in a spreadsheet.
func AppendText(dst []byte, s string) []byte {
	quoted := false
	for i := range len(s) {
		if needsQuotes[s[i]] {
			quoted = true
			break
		}
	}
	if quoted {
		dst = append(dst, '"')
	}
	if startsFormula(s) {
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, s...)
	}
	return append(appendDoubled(dst, s), '"')
}

// Lists reports whether a cell, as a CSV reader gives it, is what AppendText makes of some text.
func Lists(cell, text string) bool {
	if startsFormula(text) {
		text = "'" + text
	}
	return cell == text || cell == strings.ReplaceAll(text, "\r\n", "\n") // the reader drops these returns
}

func appendDoubled(dst []byte, s string) []byte {
	for i := range len(s) {
		if dst = append(dst, s[i]); s[i] == '"' {
			dst = append(dst, '"')
		}
	}
	return dst
}

// AppendFields adds, each after a comma, the first n values of a row.
func AppendFields(dst []byte, b *column.Batch, n, row int) []byte {
	for c := range n {
		dst = append(dst, ',')
		if v := &b.Cols[c]; v.Type.Kind == column.Text {
			dst = AppendText(dst, v.Texts[row])
		} else {
			dst = v.Append(dst, row)
		}
	}
	return dst
}

// AppendExactFields is AppendFields for rows that will be read back. Text that starts with
// an apostrophe gets another, and an interval is its microseconds.
func AppendExactFields(dst []byte, b *column.Batch, n, row int) []byte {
	for c := range n {
		dst = append(dst, ',')
		switch v := &b.Cols[c]; {
		case v.Type.Kind == column.None || v.IsNull(row):
		case v.Type.Kind == column.Interval:
			dst = strconv.AppendInt(dst, v.Ints[row], 10)
		case v.Type.Kind != column.Text:
			dst = v.Append(dst, row)
		case strings.HasPrefix(v.Texts[row], "'"):
			dst = AppendText(dst, "'"+v.Texts[row])
		default:
			dst = AppendText(dst, v.Texts[row])
		}
	}
	return dst
}
