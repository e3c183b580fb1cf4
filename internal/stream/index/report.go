package index

import (
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// The kinds of Finding.
const (
	Missing = "missing" // in the index, and not found
	Extra   = "extra"   // found, and not in the index, or found again
	Altered = "altered" // found with another checksum
	Damaged = "damaged" // a record or a line that is no change
)

// Finding is one difference from the index.
type Finding struct {
	Kind string `json:"kind"`
	// Entry is the index's, or for an extra change what was found. It is nil for Damaged.
	*Entry
	// Found is the checksum that an altered change has now.
	Found  Sum    `json:"found,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Report sums up a verification of one table.
type Report struct {
	Extent
	// The changes timed from From through Through were compared.
	From    time.Time `json:"from,omitzero"`
	Through time.Time `json:"through,omitzero"`

	Indexed int64 `json:"indexed"`
	Found   int64 `json:"found"`
	Missing int64 `json:"missing"`
	Extra   int64 `json:"extra"`
	Altered int64 `json:"altered"`
	Damaged int64 `json:"damaged"`
	// Repeated counts the extra changes that are exact repeats, as webhooks may send.
	Repeated int64 `json:"repeated"`
	// Expired counts the changes that are gone from the stream, and older than the retention.
	Expired int64 `json:"expired"`
	// Notes say what was not compared, and why.
	Notes []string `json:"notes,omitempty"`
}

// OK reports whether no difference was found.
func (r *Report) OK() bool { return r.Missing+r.Extra+r.Altered+r.Damaged == 0 }

func spell(t time.Time) string { return t.UTC().Format(change.TimeLayout) }

func (e Entry) row() string {
	values := make([]string, len(e.Key))
	for i, v := range e.Key {
		values[i] = fault.Quote(v)
	}
	text := e.Op + " of " + e.Table
	switch {
	case len(values) == 0:
	case e.Op == change.Truncate.String():
		text += ", origins " + strings.Join(values, " ")
	default:
		text += ", key " + strings.Join(values, " ")
	}
	if e.Namespace != "" {
		text += " in " + fault.Quote(e.Namespace)
	}
	return text + ", at " + spell(e.Time) + ", id " + e.ID
}

func (e Entry) String() string { return e.row() + ", checksum " + e.Checksum.String() }

func (f Finding) String() string {
	parts := []string{f.Kind}
	if f.Entry != nil {
		parts = append(parts, f.row())
	}
	if f.Detail != "" {
		parts = append(parts, f.Detail)
	}
	return strings.Join(parts, ": ")
}

func (r *Report) String() string {
	text := r.Table + ": nothing was compared"
	if !r.Through.IsZero() {
		text = fmt.Sprintf("%s: %d indexed and %d found", r.Table, r.Indexed, r.Found)
		if !r.From.IsZero() {
			text += ", from " + spell(r.From)
		}
		text += ", through " + spell(r.Through)
	}
	if !r.OK() {
		text += fmt.Sprintf(": %d missing, %d extra, %d altered, %d damaged", r.Missing, r.Extra, r.Altered, r.Damaged)
	} else if !r.Through.IsZero() {
		text += ": none is missing, extra or altered"
	}
	return strings.Join(append([]string{text}, r.Notes...), "\n  ")
}

func (e Extent) damage() string {
	return fmt.Sprintf("%d records of the stream %s could not be read, so the index may lack changes", e.DamagedBlocks, Stream(e.Table))
}

func (t *Totals) String() string {
	lines := []string{t.Table + ": no safe point yet"}
	if !t.Safe.IsZero() {
		lines[0] = t.Table + ": safe through " + spell(t.Safe)
	}
	if !t.KeptFrom.IsZero() {
		lines[0] += ", kept from " + spell(t.KeptFrom)
	}
	if t.DamagedBlocks > 0 {
		lines = append(lines, t.damage())
	}
	for _, total := range t.Totals {
		name, state := spell(total.From)+" to "+spell(total.To), "open"
		if total.Bucket != nil {
			name = fmt.Sprintf("bucket %6d", *total.Bucket)
		}
		if total.Complete {
			state = "complete"
		}
		lines = append(lines, fmt.Sprintf("%s  %12d  %v  %s", name, total.Count, total.Checksum, state))
	}
	return strings.Join(lines, "\n  ")
}
