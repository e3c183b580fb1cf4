package heading

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// Match says where a row of headings has some fields.
type Match struct {
	Cells []int // for each field, its heading's index, or -1
	Found int   // how many of the fields have one
	// Twice has a fault for each heading that was found, but could be either of two columns.
	Twice fault.List
}

// Locate finds each field's heading: spelled exactly as the plan has it, or else
// loosely, and then by choice one that no field names exactly.
func Locate(at fault.Place, headings []string, fields []format.Field) (m Match) {
	exact := map[string][]int{}
	for _, f := range fields {
		exact[cell.Trim(f.Column)] = nil
	}
	loose, taken := map[string][]int{}, map[string][]int{}
	for i, heading := range headings {
		if places, wanted := exact[heading]; wanted {
			exact[heading] = append(places, i)
			if key := Fold(heading); key != "" {
				taken[key] = append(taken[key], i)
			}
		} else if key := Fold(heading); key != "" {
			loose[key] = append(loose[key], i)
		}
	}
	m.Cells = make([]int, len(fields))
	for i, f := range fields {
		places := exact[cell.Trim(f.Column)]
		if len(places) == 0 {
			places = loose[Fold(f.Column)]
		}
		if len(places) == 0 {
			places = taken[Fold(f.Column)]
		}
		if m.Cells[i] = -1; len(places) > 0 {
			m.Cells[i] = places[0]
			m.Found++
		}
		if len(places) > 1 {
			m.Twice = append(m.Twice, &fault.Error{
				Place:   fault.Place{File: at.File, Line: at.Line, Column: places[1] + 1},
				Problem: fmt.Sprintf("the heading %q appears twice, in columns %d and %d", f.Column, places[0]+1, places[1]+1),
				Mend:    "rename one of them in the file",
			})
		}
	}
	return m
}

// Missing reports the fields that have no heading. Those with one mend share a
// fault. If there is a mend for them all, such as a wrong separator, it is cause.
func (m Match) Missing(at fault.Place, headings []string, fields []format.Field, cause string) fault.List {
	var spare []string
	for i, heading := range headings {
		if heading != "" && !slices.Contains(m.Cells, i) {
			spare = append(spare, heading)
		}
	}
	all := strings.Join(headings, ", ")
	choose := fmt.Sprintf("its headings are %s, so name the right one with column: on the field", fault.Quote(all))
	var mends []string
	columns := map[string][]string{} // by mend
	for i, f := range fields {
		if m.Cells[i] >= 0 {
			continue
		}
		mend, column := cmp.Or(cause, fault.DidYouMean(f.Column, spare), choose), strconv.Quote(f.Column)
		if f.Name != f.Column {
			column += " for the field " + f.Name
		}
		if columns[mend] == nil {
			mends = append(mends, mend)
		}
		columns[mend] = append(columns[mend], column)
	}
	var faults fault.List
	for _, mend := range mends {
		faults = append(faults, &fault.Error{
			Place:   at,
			Problem: "the header has no column " + fault.Shorten(strings.Join(columns[mend], ", nor "), 1000),
			Mend:    mend,
		})
	}
	return faults
}

// Require returns the index of each field's heading, for a source that has only one row of them.
func Require(at fault.Place, headings []string, fields []format.Field) ([]int, error) {
	m := Locate(at, headings, fields)
	return m.Cells, append(m.Missing(at, headings, fields, ""), m.Twice...).Err()
}
