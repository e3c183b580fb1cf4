package postgres

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/source"
)

const rosterFormat = 1

// roster is what was last seen of the tables, kept as the publication's comment. The log says nothing when a
// table leaves the publication for a while, or when a partition comes, goes or is truncated. With the roster,
// a table's ID changes in just those cases, even if capture was down. Without it, it changes for any new partition too.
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
	Columns uint64 `json:"columns,omitempty"` // their digest
	Numbers int64  `json:"numbers,omitempty"` // see shape.numbers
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
		e.revision == other.revision && e.Columns == other.Columns && e.Numbers == other.Numbers && slices.Equal(e.Parts, other.Parts)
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
	now := entry{ID: e.ID, Member: r.member, Settled: e.Settled && e.Member == r.member, Parts: r.parts(), revision: r.shape.revision, Columns: r.shape.digest, Numbers: r.shape.numbers}
	// ALTER COLUMN ... TYPE ... USING can give every row a new value, and leave the columns looking as they did.
	// So can dropping the last column and adding it again, which needs no new file.
	rewritten := (now.File != e.File && now.Stamp != e.Stamp || now.Numbers != e.Numbers) && now.Columns == e.Columns
	if e.ID == "" || !partsTold || rewritten || e.Member != 0 && e.Member != r.member {
		now.ID = fmt.Sprintf("%d-%016x", r.oid, xxh3.HashString(fmt.Sprintln(e.ID, now.Member, now.Parts, partsTold)))
	}
	return now
}
