package account

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText prints each account's statements and findings, and then the verdict.
func (p *Proof) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	failed := 0
	for _, a := range p.Accounts {
		if a.writeText(out); !a.Proved {
			failed++
		}
	}
	if len(p.NoBalances) > 0 {
		fmt.Fprintf(out, "No balances were read by %s.\n", report.Printable(english.WordSeries(p.NoBalances, "or")))
	}
	switch accounts := english.Plural(len(p.Accounts), "account", ""); {
	case len(p.Accounts) == 0 && len(p.NoBalances) == 0:
		fmt.Fprintln(out, "Nothing to prove: there is no run on these dates.")
	case len(p.Accounts) == 0:
		fmt.Fprintln(out, "Nothing to prove: read a bank's statement with format:, or say where a table's balances are with balance:.")
	case p.Proved:
		fmt.Fprintf(out, "Proved: %s.\n", accounts)
	default:
		fmt.Fprintf(out, "Not proved: %d of %s.\n", failed, accounts)
	}
	return out.Flush()
}

func (a *Account) writeText(out io.Writer) {
	where := a.Plan
	if n := len(a.Partitions); n > 3 {
		where += fmt.Sprintf(" (%d partitions)", n)
	} else if n > 0 {
		where += " (" + strings.Join(a.Partitions, ", ") + ")"
	}
	fmt.Fprintln(out, report.Printable(where+": "+a.name()))
	rows := [][]string{{"Date", "Opening", "Movements", "Closing", "Status", "File"}}
	checked := false
	for _, s := range a.Statements {
		checked = checked || s.Status != Unchecked
		rows = append(rows, []string{s.day(), cmp.Or(s.Opening, "-"), s.Movements, cmp.Or(s.Closing, "-"), string(s.Status), report.Printable(s.File)})
	}
	var widths [5]int
	for _, row := range rows {
		for c := range widths {
			widths[c] = max(widths[c], len(row[c]))
		}
	}
	for _, row := range rows {
		fmt.Fprintf(out, "  %-*s  %*s  %*s  %*s  %-*s  %s\n", widths[0], row[0], widths[1], row[1], widths[2], row[2], widths[3], row[3], widths[4], row[4], row[5])
	}
	for _, f := range a.Findings {
		fmt.Fprintf(out, "  ! %s\n", report.Printable(f.Detail))
	}
	if !checked {
		fmt.Fprintln(out, "  ! a statement with one balance is proved only by the statement next to it")
	}
	fmt.Fprintln(out)
}
