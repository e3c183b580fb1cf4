package plan

import "github.com/tieout/tieout/internal/format"

// References reads the lookups and calendars of a file that has a plan's keys, unless they have been read.
// It returns text that differs whenever they do.
func (d Document) References(root *Mapping) []byte {
	if d.lookups == nil {
		d.calendar = format.Calendar{Business: d.zone(root.get("timezone")), CutOff: d.cutOff(root.get("cutoff"), 0)}
		d.findTemplatesIn(root.get("templates"))
		d.ReadReferences(root.get("lookups"), root.get("calendars"))
	}
	content := root.get("calendars").AppendContent(root.get("lookups").AppendContent(nil))
	for _, t := range d.tables {
		content = append(content, t.Digest...)
	}
	return content
}
