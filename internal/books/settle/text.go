package settle

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
)

func writeTable(w io.Writer, rows [][]string, ifEmpty string) error {
	var b strings.Builder
	if report.WriteTable(&b, rows); b.Len() == 0 {
		b.WriteString(ifEmpty + "\n")
	}
	_, err := io.WriteString(w, strings.TrimPrefix(b.String(), "\n"))
	return err
}

// WriteText lists the settlements for a person.
func (l *Listing) WriteText(w io.Writer) error {
	rows := [][]string{{"Terms", "ID", "Through", "State", "Prepared by", "Decided by"}}
	for _, r := range l.Settlements {
		rows = append(rows, []string{r.Name, strconv.FormatInt(r.ID, 10), r.Through, string(r.State), r.PreparedBy, r.DecidedBy})
	}
	return writeTable(w, rows, "There are no settlements.")
}

// WriteText lists the totals for a person.
func (t *Totals) WriteText(w io.Writer) error {
	rows := [][]string{{"Party", "Currency", "Net", "Held back"}}
	for _, p := range t.Parties {
		rows = append(rows, []string{p.Party, p.Currency, report.Grouped(p.Net), report.Grouped(p.Held)})
	}
	return writeTable(w, rows, "No approved settlement has left anyone owed anything.")
}

// WriteText tells what was checked.
func (c *Checked) WriteText(w io.Writer) error {
	count := func(n int, one, many string) string { return report.Counted(int64(n), one, many) }
	fields := "Their fields were not checked: that takes --books with a run of their plans."
	if c.Runs > 0 {
		fields = "Their fields fit " + count(c.Runs, "run", "runs") + " in the books."
	}
	_, err := fmt.Fprintf(w, "The terms %s are sound: %s, %s, %s, %s and %s.\n%s\n", report.Printable(c.Name), count(c.Sources, "source", "sources"),
		count(c.Fees, "fee", "fees"), count(c.Splits, "split", "splits"), count(c.Holdbacks, "holdback", "holdbacks"), count(c.Parties, "party", "parties"), fields)
	return err
}
