package account

import (
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText prints each account's statements and findings, and then the verdict.
func (p *Proof) WriteText(w io.Writer) error {
	var out figures.Text
	failed := 0
	for _, a := range p.Accounts {
		if a.writeText(&out); !a.Proved {
			failed++
		}
	}
	bare := slices.Clone(p.NoBalances)
	for _, b := range p.BarePartitions {
		bare = append(bare, (&books.Series{Plan: b.Plan, Partition: b.Partition}).String())
	}
	if len(bare) > 0 {
		out.Line("No balances were read by %s.", english.WordSeries(bare, "or"))
	}
	switch accounts := english.Plural(len(p.Accounts), "account", ""); {
	case len(p.Accounts) == 0 && len(p.NoBalances) == 0:
		out.Line("Nothing to prove: there is no run on these dates.")
	case len(p.Accounts) == 0:
		out.Line("Nothing to prove: read a bank's statement with format:, or say where a table's balances are with balance:.")
	case p.Proved:
		out.Line("Proved: %s.", accounts)
	default:
		out.Line("Not proved: %d of %s.", failed, accounts)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (a *Account) writeText(out *figures.Text) {
	where := a.Plan
	if len(a.Partitions) > 0 {
		where += " (" + figures.Few(a.Partitions) + ")"
	}
	out.Line("%s: %s", where, a.name())
	var rows [][]string
	for _, s := range a.Statements {
		rows = append(rows, []string{"  " + s.day(), report.Grouped(s.Opening), report.Grouped(s.Movements), report.Grouped(s.Closing), string(s.Status), s.File})
	}
	var table figures.Text
	table.Table([]string{"  date", ">opening", ">movements", ">closing", "status", "file"}, rows)
	out.WriteString(table.String())
	for _, f := range a.Findings {
		out.Line("  ! %s", f.Detail)
	}
	if !a.Proved && len(a.Findings) == 0 {
		out.Line("  ! a statement with one balance is proved only by the statement next to it")
	}
	out.Line("")
}
