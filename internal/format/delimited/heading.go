package delimited

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// locate finds each field's heading: spelled exactly as the plan has it, or else
// loosely, and then by choice one that no field names exactly. A heading that
// could be either of two columns is found, but is a fault.
func (h *header) locate(name string, fields []format.Field) {
	exact := map[string][]int{}
	for _, f := range fields {
		exact[cell.Trim(f.Column)] = nil
	}
	loose, taken := map[string][]int{}, map[string][]int{}
	for i, heading := range h.headings {
		if places, wanted := exact[heading]; wanted {
			exact[heading] = append(places, i)
			if key := fold(heading); key != "" {
				taken[key] = append(taken[key], i)
			}
		} else if key := fold(heading); key != "" {
			loose[key] = append(loose[key], i)
		}
	}
	h.cells = make([]int, len(fields))
	for i, f := range fields {
		places := exact[cell.Trim(f.Column)]
		if len(places) == 0 {
			places = loose[fold(f.Column)]
		}
		if len(places) == 0 {
			places = taken[fold(f.Column)]
		}
		if h.cells[i] = -1; len(places) > 0 {
			h.cells[i] = places[0]
			h.found++
		}
		if len(places) > 1 {
			h.faults = append(h.faults, &fault.Error{
				Place:   fault.Place{File: name, Line: h.line, Column: places[1] + 1},
				Problem: fmt.Sprintf("the heading %q appears twice, in columns %d and %d", f.Column, places[0]+1, places[1]+1),
				Mend:    "rename one of them in the file",
			})
		}
	}
}

// fold drops what people vary without meaning to: letter case, character width,
// and spaces, underscores and hyphens. Between digits those still count, because
// fee_1_1 is not fee_11.
func fold(heading string) string {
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
