package postgres

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/source"
)

const rosterFormat = 1

// roster is what was last seen of the tables, kept as the publication's comment. The log says nothing when a
// table leaves the publication for a while, when a partition comes, goes or is truncated, or when an ALTER gives rows other values.
// With the roster, a table's ID changes in just those cases, even if capture was down. Without it, it changes for any new partition or definition too.
type roster struct {
	Format int `json:"tieout"`
	// Made says that capture made the publication, and may drop it.
	Made   bool             `json:"made,omitempty"`
	Tables map[uint32]entry `json:"tables,omitempty"`
}

type entry struct {
	ID string `json:"id"`
	// Member is the row of the catalogue that publishes the table, or 0. A change of its filter or columns makes a new one.
	Member uint32 `json:"member,omitempty"`
	// Settled says that the transactions which wrote to the table before it was published have ended.
	Settled bool   `json:"settled,omitempty"`
	Parts   []part `json:"parts,omitempty"`
	revision
	// Names has the column that last had each name, even one that is now free, since a swap may take several steps.
	Names map[string]int16    `json:"names,omitempty"`
	Types map[uint32]typeMark `json:"types,omitempty"`
}

// part is a partition: its oid, its file, which a truncation replaces, and the transaction that attached it.
type part [3]uint32

// partOf is a partition and the table as which it is published.
type partOf struct{ root, leaf uint32 }

// parseRoster takes a comment that is not a roster for an empty one.
func parseRoster(comment string) (*roster, error) {
	r := &roster{}
	err := json.Unmarshal([]byte(comment), r)
	if r.Format > rosterFormat {
		return nil, source.Stopped(fmt.Sprintf("a later release keeps the publication, in format %d", r.Format), "upgrade Tieout")
	}
	if err != nil || r.Format == 0 {
		r = &roster{Format: rosterFormat}
	}
	if r.Tables == nil {
		r.Tables = map[uint32]entry{}
	}
	return r, nil
}

func (d *database) storeRoster(r *roster) string {
	text, _ := json.Marshal(r) // it holds only text and numbers
	return "COMMENT ON PUBLICATION " + quote(d.publication) + " IS " + literal(string(text)) + ";"
}

func (e entry) equal(other entry) bool {
	return e.ID == other.ID && e.Member == other.Member && e.Settled == other.Settled &&
		e.revision == other.revision && maps.Equal(e.Names, other.Names) && maps.Equal(e.Types, other.Types) && slices.Equal(e.Parts, other.Parts)
}

// gained returns the partitions that are new, and whether all the old ones are still there untouched.
func (e entry) gained(now []part) (added []uint32, kept bool) {
	old := make(map[part]bool, len(e.Parts))
	for _, p := range e.Parts {
		old[p] = true
	}
	for _, p := range now {
		if !old[p] {
			added = append(added, p[0])
		}
	}
	return added, len(now)-len(added) == len(e.Parts)
}

// next returns the entry of a table as it is now. It keeps its ID if the log has told all that happened to its rows.
func (e entry) next(r *relation, partsTold bool) entry {
	now := entry{
		ID: e.ID, Member: r.member, Settled: e.Settled && e.Member == r.member, Parts: r.parts(), revision: r.shape.revision,
		Names: map[string]int16{}, Types: map[uint32]typeMark{},
	}
	maps.Copy(now.Names, e.Names)
	maps.Copy(now.Names, r.shape.numbers)
	for _, t := range r.userTypes {
		now.Types[t.oid] = t.mark(len(t.parts))
	}
	if e.ID == "" || !partsTold || e.rewritten(r) || e.Member != 0 && e.Member != r.member {
		// Where no roster can be stored, each survey comes here, and any new definition makes a new ID.
		now.ID = fmt.Sprintf("%d-%016x", r.oid, xxh3.HashString(fmt.Sprintln(e.ID, now.Member, now.Parts, partsTold, now.Stamp, now.Types)))
	}
	return now
}

// rewritten reports whether old rows may read otherwise than they did, under a name that they had.
func (e entry) rewritten(r *relation) bool {
	for name, number := range r.shape.numbers {
		if was, known := e.Names[name]; known && was != number {
			return true
		}
	}
	for _, t := range r.userTypes {
		if was, known := e.Types[t.oid]; known && was != t.mark(was.Parts) {
			return true
		}
	}
	// The catalogue does not say whether an ALTER that wrote a new file had a USING.
	return r.shape.File != e.File && r.shape.Stamp != e.Stamp
}
