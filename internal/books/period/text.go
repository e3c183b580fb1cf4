package period

import (
	"io"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText says what was closed, and what stays open, by plan. It leaves out the warnings.
func (c *Closing) WriteText(w io.Writer) error {
	var t figures.Text
	switch {
	case len(c.Closed)+len(c.Plans) == 0:
		t.Line("Already closed through %s; nothing was changed.", c.Through)
	case c.DryRun:
		t.Line("Nothing was changed. This would close through %s.", c.Through)
	default:
		t.Line("Closed through %s. Open breaks stay open, and carry on.", c.Through)
	}
	for i := 0; i < len(c.Closed); {
		first, totals, open, n := c.Closed[i], figures.Totals{}, int64(0), 0
		for ; i < len(c.Closed) && c.Closed[i].Plan == first.Plan; i, n = i+1, n+1 {
			open += c.Closed[i].Open
			totals.Merge(c.Closed[i].totals)
		}
		name := (&books.Series{Plan: first.Plan, Partition: first.Partition}).String()
		if n > 1 {
			name = first.Plan + " (" + figures.Count(n) + " partitions)"
		}
		t.Line("")
		t.Line("%s: %s", name, report.Counted(open, "open break", "open breaks"))
		list := totals.List()
		if first.masked {
			list = access.CoverTotals(list)
		}
		for _, total := range list {
			t.Line("  %s", total)
		}
	}
	_, err := io.WriteString(w, t.String())
	return err
}
