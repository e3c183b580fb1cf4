package compare

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// The ways in which a row differs.
const (
	Missing    = "missing"    // from the copy
	Extra      = "extra"      // in the copy
	Altered    = "altered"    // in the copy
	Duplicated = "duplicated" // several shards hold a row of this identity, and a copy can hold one
	Unsettled  = "unsettled"  // it never stood still with the copy caught up, so nothing is known
)

// Report is what Table found. Its JSON form is that of encoding/json.
type Report struct {
	Table    string `json:"table"`
	Sink     string `json:"sink"`
	LiveRows int64  `json:"live_rows"`
	CopyRows int64  `json:"copy_rows"`

	// These count what was found, whether or not it was then repaired.
	Missing    int64 `json:"missing"`
	Extra      int64 `json:"extra"`
	Altered    int64 `json:"altered"`
	Duplicated int64 `json:"duplicated"`
	Unsettled  int64 `json:"unsettled"`
	// Repaired counts the rows that were seen to be equal after a repair.
	Repaired int64 `json:"repaired"`
	// Behind says that the copy did not catch up in time.
	Behind bool `json:"behind"`

	Differences []Difference `json:"differences"`
	Unlisted    int64        `json:"unlisted"`
	wrong       int64
}

// Difference is one row.
type Difference struct {
	Kind     string   `json:"kind"`
	Row      string   `json:"row"`
	Columns  []Column `json:"columns,omitempty"`
	Repaired bool     `json:"repaired,omitempty"`
}

// Column is a value that differs, spelled for people.
type Column struct {
	Name string `json:"name"`
	Live string `json:"live"`
	Copy string `json:"copy"`
}

func (s *suspect) describe(schema *change.Schema) Difference {
	named := sink.Identified(schema, s.identity)
	d := Difference{Kind: Altered, Row: sink.NameRow(&named)}
	switch {
	case !s.settled():
		d.Kind = Unsettled
	case s.live.rows > 1:
		d.Kind = Duplicated
	case s.copy.rows == 0:
		d.Kind = Missing
	case s.copy.rows > s.live.rows:
		d.Kind = Extra
	default:
		copied := s.copy.digest.Cells(nil)
		for i, live := range s.live.digest.Cells(nil) {
			if c := schema.Columns[i]; !bytes.Equal(live, copied[i]) || (live == nil) != (copied[i] == nil) {
				d.Columns = append(d.Columns, Column{c.Name, show(c.Kind, live), show(c.Kind, copied[i])})
			}
		}
	}
	return d
}

func show(kind change.Kind, digested change.Cell) string {
	switch {
	case len(digested) < longestCell:
		return sink.Show(kind, digested)
	case kind == change.Bytes:
		return sink.Show(kind, digested[:keptBytes]) + "…"
	}
	return sink.Show(kind, []byte(fault.Shorten(string(digested[:keptBytes]), keptBytes-1)))
}

func (r *Report) add(d Difference, most int) {
	switch d.Kind {
	case Missing:
		r.Missing++
	case Extra:
		r.Extra++
	case Altered:
		r.Altered++
	case Duplicated:
		r.Duplicated++
	default:
		r.Unsettled++
	}
	if d.Repaired {
		r.Repaired++
	} else if d.Kind != Unsettled || r.Behind {
		r.wrong++
	}
	if len(r.Differences) < most {
		r.Differences = append(r.Differences, d)
	} else {
		r.Unlisted++
	}
}

// OK reports whether no row is left that is known to differ. Rows that keep
// changing do not count against it, but those of a copy that is behind do.
func (r *Report) OK() bool { return r.wrong == 0 }

// WriteText writes the report for people.
func (r *Report) WriteText(to io.Writer) error {
	w := bufio.NewWriter(to)
	for _, d := range r.Differences {
		fmt.Fprintf(w, "%-10s %s %s", d.Kind, r.Table, d.Row)
		separator := ":"
		for _, c := range d.Columns {
			fmt.Fprintf(w, "%s %s is %s, and %s in the copy", separator, c.Name, c.Live, c.Copy)
			separator = ";"
		}
		if d.Repaired {
			w.WriteString(" (repaired)")
		}
		w.WriteByte('\n')
	}
	if r.Unlisted > 0 {
		fmt.Fprintf(w, "and %d more\n", r.Unlisted)
	}
	fmt.Fprintf(w, "%s: %s, and %s in %s", r.Table, english.Plural(int(r.LiveRows), "row", ""), humanize.Comma(r.CopyRows), r.Sink)
	if len(r.Differences) == 0 {
		w.WriteString("; the copy is equal")
	}
	separator := ";"
	for i, n := range []int64{r.Missing, r.Extra, r.Altered, r.Duplicated, r.Unsettled, r.Repaired} {
		if n > 0 {
			fmt.Fprintf(w, "%s %d %s", separator, n, []string{Missing, Extra, Altered, Duplicated, Unsettled, "repaired"}[i])
			separator = ","
		}
	}
	w.WriteByte('\n')
	if r.Duplicated > 0 {
		w.WriteString("Shards hold rows with the same key, and a copy can hold only one of each; give the table a namespace.\n")
	}
	if r.Behind {
		w.WriteString("The copy did not catch up, so rows that differ may only be late; see tieout capture status.\n")
	}
	return w.Flush()
}
