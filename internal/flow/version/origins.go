package version

import (
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/task"
)

// NoteOrigins records, before a version can run, which columns it makes from which. Their masks then outlast it.
func (v *Version) NoteOrigins(tx *books.Tx, e task.Environment) error {
	var origins []access.Origin
	for _, s := range v.Outline.Steps {
		for _, d := range s.Footprint.Derivations {
			for _, from := range d.From {
				to := access.Column{Thing: d.To.Thing.String(), Name: d.To.Name}
				if from.Name == task.AllColumns && to.Name == task.AllColumns && !d.Mixed {
					to.Name = ""
				}
				origins = append(origins, access.Origin{From: access.Column{Thing: from.Thing.String(), Name: from.Name}, To: to})
			}
		}
	}
	return access.NoteOrigins(tx, string(e), origins)
}
