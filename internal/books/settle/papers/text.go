package papers

import (
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText says where a settlement stands.
func (r *Record) WriteText(w io.Writer) error {
	text := fmt.Sprintf("Settlement %d of %s, through %s, ", r.ID, r.Name, r.Through)
	switch r.State {
	case Nothing:
		text = fmt.Sprintf("There is nothing to settle for %s through %s.", r.Name, r.Through)
	case Draft:
		text += fmt.Sprintf("is a draft by %s.", r.PreparedBy)
	case Approved:
		text += fmt.Sprintf("was prepared by %s and approved by %s, to be paid on %s.", r.PreparedBy, r.DecidedBy, r.PayOn)
	default:
		text += fmt.Sprintf("was %s.", r.State)
	}
	_, err := fmt.Fprintln(w, report.Printable(text))
	return err
}

// WriteText shows every balance and payment, since whoever approves must see them all.
func (s *Summary) WriteText(w io.Writer) error {
	var b strings.Builder
	if _ = s.Record.WriteText(&b); s.State != Nothing { // a builder takes anything
		fmt.Fprintf(&b, "Rows: %s new, %s adjusted, %s with a holdback released.\n", grouped(s.Rows.New), grouped(s.Rows.Adjusted), grouped(s.Rows.Released))
	}
	balances := [][]string{{"Party", "Currency", "Current", "Adjustments", "Net", "Held back"}}
	for _, p := range s.Balances {
		balances = append(balances, []string{p.Party, p.Currency, report.Grouped(p.Current), report.Grouped(p.Adjustments), report.Grouped(p.Net), report.Grouped(p.ClosingHoldback)})
	}
	report.WriteTable(&b, balances)
	payments := [][]string{{"Payment from", "To", "Currency", "Amount", "Into account"}}
	for _, p := range s.Payments {
		payments = append(payments, []string{p.From, p.To, p.Currency, report.Grouped(p.Amount), p.ToAccount.ID()})
	}
	report.WriteTable(&b, payments)
	_, err := io.WriteString(w, b.String())
	return err
}

func grouped(n int64) string { return report.Grouped(fmt.Sprint(n)) }
