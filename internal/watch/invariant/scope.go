package invariant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/cells"
)

// image is where in a change a value is found.
type image uint8

const (
	theRow image = iota // as the change leaves it, or as it was if it is deleted
	before
	after
	theChange
)

var images = map[string]image{"": theRow, "before": before, "after": after, "change": theChange}

func isImage(name string) bool { return images[strings.ToLower(name)] != theRow }

// facts are what is known of a change besides its images. A row has only the last.
var facts = []string{"op", "time", "transaction", "source", "origin", "namespace"}

// input is one column of the batch that a feed's expressions read.
type input struct {
	cells.Field
	image image
	// sifts says that a where reads it, so that it matters even in a row that is left out.
	sifts bool
}

// names has the file's parameters, lookups and calendars.
type names struct{ *compiler }

func (n names) Param(name string) (column.Value, column.Type, *expr.Error) {
	return n.watch.Param(name)
}

func (n names) Table(name string) (*keyed.Table, *expr.Error) {
	n.references = n.watch.References(n.watch.Root)
	return n.watch.Document.Table(name)
}

func (n names) Calendar(name string) (*workdays.Calendar, *expr.Error) {
	n.references = n.watch.References(n.watch.Root)
	return n.watch.Calendar(name)
}

func (names) Unknown() {}

// memberScope resolves names in one row or change of a set.
type memberScope struct {
	names
	set   *set
	sifts bool
}

func (s memberScope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	if first, rest, _ := strings.Cut(qualifier, "."); strings.EqualFold(first, s.set.name) {
		qualifier = rest
	}
	f := s.set.feed
	from, known := images[strings.ToLower(qualifier)]
	in := input{image: from}
	fact := slices.Index(facts, strings.ToLower(name))
	switch {
	case !known:
		return 0, 0, t, &expr.Error{
			Problem: fmt.Sprintf("%s means nothing here, where one member of %s is read", fault.Quote(qualifier), s.set.name),
			Mend:    "write a column's name, with before. or after. in front if it is a change's; sets meet only by their by:, and in check:",
		}
	case !f.changes && (from == before || from == after || from == theChange && fact != len(facts)-1):
		return 0, 0, t, &expr.Error{
			Problem: fmt.Sprintf("%s is a set of rows as they stand, and only a change has %s.%s", s.set.name, qualifier, name),
			Mend:    fmt.Sprintf("write changes: %s in place of rows:, or the column's name alone", f.table),
		}
	case from == theChange && fact < 0:
		return 0, 0, t, &expr.Error{Problem: "a change has no " + fault.Quote(name), Mend: "it has " + strings.Join(facts, ", ")}
	case from == theChange, f.changes && from == theRow && fact == 0 && f.schema != nil && cells.Find(f.schema.Columns, name) < 0:
		in = input{Field: cells.Field{Name: facts[fact], Type: column.Type{Kind: column.Text}}, image: theChange}
		if in.Name == "time" {
			in.Type.Kind = column.Timestamp
		}
	case f.schema == nil: // its columns are not known yet
	default:
		at := cells.Find(f.schema.Columns, name)
		if at < 0 {
			return 0, 0, t, f.noColumn(name)
		}
		in.Field = cells.Field{Name: f.schema.Columns[at].Name, Type: cells.TypeOf(f.schema.Columns[at])}
	}
	slot = slices.IndexFunc(f.inputs, func(other input) bool { return other.Field == in.Field && other.image == in.image })
	if slot < 0 {
		slot, f.inputs = len(f.inputs), append(f.inputs, in)
	}
	f.inputs[slot].sifts = f.inputs[slot].sifts || s.sifts
	return 0, slot, in.Type, nil
}

func (f *feed) noColumn(name string) *expr.Error {
	var known []string
	for _, c := range f.schema.Columns {
		known = append(known, c.Name)
	}
	mend := cmp.Or(fault.DidYouMean(name, known), "its columns are "+fault.Shorten(strings.Join(known, ", "), 400))
	if f.changes && slices.Contains(facts, strings.ToLower(name)) {
		mend = "for the change's own, write change." + name
	}
	return &expr.Error{Problem: fmt.Sprintf("%s has no column %s", f.table, fault.Quote(name)), Mend: mend}
}

// groupScope resolves the names that stand for measures in one check.
type groupScope struct {
	names
	slots map[string]int
}

func (s groupScope) Field(_, name string) (side, slot int, t column.Type, err *expr.Error) {
	if slot, ok := s.slots[name]; ok {
		return 0, slot, s.rule.measures[slot].Type, nil
	}
	return 0, 0, t, nil // its fault has been reported
}
