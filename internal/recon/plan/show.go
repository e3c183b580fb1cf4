package plan

import (
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// readShown marks the fields that show: names, and reads its other names as
// text columns. It runs after the rules, and leaves those columns out of scope,
// so that they can change nothing but the outputs.
func (s *sideScope) readShown(n *node) {
	var wanted []entry
	if n != nil && n.kind == mappingNode {
		wanted = n.entries
	} else {
		for _, item := range s.filledList(n, "show", maxFields, "list the headings of the columns to carry to the outputs") {
			wanted = append(wanted, entry{item, item})
		}
	}
	for _, e := range wanted {
		name, heading := s.label(e.key, "an entry of show"), s.text(e.value, "an entry of show")
		slot := slices.IndexFunc(s.side.Fields, func(f Field) bool { return f.Name == name })
		switch {
		case name == "" || heading == "":
		case slot >= 0 && e.key != e.value:
			s.fail(s.place(e.key), s.side.Name+" already has a field "+fault.Quote(name), "show the column under another name")
		case slot >= 0:
			s.side.Fields[slot].Shown = true
		default:
			f := format.Field{Name: name, Column: heading, Type: textType, Slot: len(s.side.Fields)}
			s.side.Fields = append(s.side.Fields, Field{Name: name, Read: textType, Type: textType, Shown: true})
			if live := s.side.Live; live != nil {
				live.Fields, live.Shown = append(slices.Clip(live.Fields), f), live.Shown+1
			}
			for i := range s.side.Sources {
				source := &s.side.Sources[i]
				source.Fields = append(slices.Clip(source.Fields), f)
				s.checkColumn(source.Options, heading, s.place(e.value))
			}
		}
	}
}
