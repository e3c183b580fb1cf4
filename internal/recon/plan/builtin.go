package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
)

// supplyFields gives the side the fields of a built-in format, and returns them.
func (s *sideScope) supplyFields(name string, at *node) (fields []format.Field) {
	for _, f := range builtin.Named(name).Fields() {
		if f, ok := s.addField(f, at, at); ok {
			fields = append(fields, f)
		}
	}
	return fields
}

// checkHeadings refuses further columns from a format whose files have none by name.
func (s *sideScope) checkHeadings(name string, declared []format.Field, at *node) {
	f := builtin.Named(name)
	var names []string
	for _, supplied := range f.Fields() {
		names = append(names, supplied.Name)
	}
	for _, d := range declared {
		if !f.Headed && !f.Supplies(d.Column) {
			s.fail(s.place(at), fmt.Sprintf("the format %s has no column %s", f.Name, fault.Quote(d.Column)),
				cmp.Or(fault.DidYouMean(d.Column, names), "its columns are "+series(names, "and")))
		}
	}
}

// joinFields returns a format's fields and the plan's, which replace any of the same name.
func joinFields(supplied, declared []format.Field) []format.Field {
	if supplied == nil {
		return declared
	}
	return append(slices.DeleteFunc(slices.Clone(supplied), func(f format.Field) bool {
		return slices.ContainsFunc(declared, func(d format.Field) bool { return d.Slot == f.Slot })
	}), declared...)
}
