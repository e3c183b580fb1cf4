package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/statement"
)

// supplyFields gives the side the fields of a built-in format, and returns them.
func (s *sideScope) supplyFields(from *statement.Format, at *node) (fields []declared) {
	for _, f := range from.Fields() {
		if f, ok := s.addField(f, at, at); ok {
			fields = append(fields, declared{Field: f, at: s.place(at)})
		}
	}
	return fields
}

// checkHeading refuses a further column from a format whose files have none by name.
func (s *sideScope) checkHeading(f *statement.Format, column string, at fault.Place) {
	if f.Headed || f.Supplies(column) {
		return
	}
	var names []string
	for _, supplied := range f.Fields() {
		names = append(names, supplied.Name)
	}
	s.fail(at, fmt.Sprintf("the format %s has no column %s", f.Name, fault.Quote(column)),
		cmp.Or(fault.DidYouMean(column, names), "its columns are "+series(names, "and")))
}

// joinFields returns the fields of a format or a template and the plan's own, which replace any of the same name.
func joinFields(supplied, own []declared) []declared {
	joined := slices.Clone(supplied)
	for _, f := range own {
		if i := slices.IndexFunc(joined[:len(supplied)], func(d declared) bool { return d.Slot == f.Slot }); i >= 0 {
			joined[i] = f
		} else {
			joined = append(joined, f)
		}
	}
	return joined
}
