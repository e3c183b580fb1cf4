package replay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/carrytest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
)

func TestCarriedRowsComeBackExactly(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(os.WriteFile(filepath.Join(dir, "a.csv"), []byte("note,at,n\nown,2026-11-02 10:00:00,1\n"), 0o600))
	must(os.WriteFile(filepath.Join(dir, "plan.yaml"), []byte(`
sides:
  a: &side
    from: a.csv
    fields: {note: text, at: timestamp, n: decimal(2)}
    clean: [set late = n > 5, set gap = at - at, set day = cast(at as date), sum n by note]
  b: *side
match: {where: a.note = b.note}
`), 0o600))
	var rows, want []string
	notes := []string{"a\r\nb", "\r\n", "\r", "end\r", "\r\r\n\n", "'", "''x", "'=x", "=x", " padded ", `"`, "a,b", "转账", ""}
	for i := range 30_000 { // more than a batch
		note := notes[i%len(notes)]
		rows = append(rows, fmt.Sprintf("K%d|%s|1969-12-31 23:59:59.000001|-123456789012345678901234.50|true|-1500000|2026-02-28", i, note))
		want = append(want, fmt.Sprintf("carried:%d|%s|1969-12-31 23:59:59.000001|-123456789012345678901234.50|true|-1.5 seconds|2026-02-28", i+1, note))
	}
	rows, want = append(rows, "K"), append(want, "carried:30001||||||", "2|own|2026-11-02 10:00:00|1.00|false|0 seconds|2026-11-02")
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: "2026-11-02"})
	must(err)
	carrytest.Run(t, p, engine.Options{Out: filepath.Join(dir, "out")}, carrytest.Side{Carried: rows}, carrytest.Side{})
	for _, cramped := range []bool{false, true} {
		r, err := replay.Open(filepath.Join(dir, "out"), replay.Options{Cramped: cramped})
		must(err)
		s, err := r.Read(t.Context(), plan.Left)
		must(err)
		var got []string
		must(s.InOrder(func(_ *replay.Worker, b *column.Batch) {
			for i := range b.Len {
				cells := []string{s.Names.Name(b.Cols[s.Program.Order].Ints[i])}
				for slot := range s.Fields {
					cells = append(cells, string(b.Cols[slot].Append(nil, i)))
				}
				got = append(got, strings.Join(cells, "|"))
			}
		}, nil))
		if r.Close(); !slices.Equal(got, want) {
			t.Errorf("got %d rows, starting %q and ending %q", len(got), got[:len(notes)], got[len(got)-2:])
		}
	}
}
