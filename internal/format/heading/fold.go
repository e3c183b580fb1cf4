// Package heading finds the columns that a plan asks for among a file's headings.
package heading

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/format/cell"
)

// Fold drops what people vary without meaning to: letter case, character width,
// and spaces, underscores and hyphens. Between digits those still count, because
// fee_1_1 is not fee_11.
func Fold(heading string) string {
	var b strings.Builder
	var last rune
	gap := false
	for _, r := range norm.NFKC.String(heading) {
		if r == '_' || r == '-' || cell.IsSpace(r) {
			gap = true
			continue
		}
		if gap && unicode.IsDigit(last) && unicode.IsDigit(r) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
		last, gap = r, false
	}
	return b.String()
}
