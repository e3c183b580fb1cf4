package settling

import (
	"path"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/settlements"
)

func (p page) download(file, label string) g.Node {
	return p.downloadOf(settlements.DownloadInput{File: file}, label)
}

func (p page) downloadOf(in settlements.DownloadInput, label string) g.Node {
	in.ID = p.s.ID
	return A(Class("button"), Href(settlements.Download.URL(p.Workspace(), &in)), ui.Icon("download"), g.Text(label))
}

func (p page) papers() g.Node {
	row := func(title, about string, buttons ...g.Node) g.Node {
		return Tr(Td(Strong(g.Text(title)), Div(Class("muted"), g.Text(about))), Td(Div(Class("row end"), g.Group(buttons))))
	}
	list := func(rows ...g.Node) g.Node { return Div(Class("table"), Table(TBody(rows...))) }
	instructions := P(Class("muted"), p.Say("Only an approved settlement has payment instructions."))
	var pager g.Node
	if p.s.State == papers.Approved {
		var payers []papers.Balance
		payers, pager = slice(p.View, p.payers(), p.in.Paging)
		instructions = list(row(p.T("All payments"), p.T("Each with its accounts and its end-to-end ID."), p.download("payments.csv", "payments.csv")),
			g.Map(payers, func(b papers.Balance) g.Node {
				file := "pain.001/" + path.Base(b.Statement) + ".xml"
				return row(b.Name, p.T("An ISO 20022 message for its bank."),
					p.download(file, "pain."+papers.Pain09), p.downloadOf(settlements.DownloadInput{File: file, Pain: papers.Pain03}, "pain."+papers.Pain03))
			}))
	}
	return g.Group{
		ui.Card(p.T("Statements and journal"), list(
			row(p.T("All the papers"), p.T("A zip with every party's statement. With many rows, it takes a while to start."),
				p.download("", p.T("With the rows")), p.downloadOf(settlements.DownloadInput{NoRows: true}, p.T("Without the rows"))),
			row(p.T("Journal"), p.T("Double entries, which balance for each party."), p.download("journal.csv", "journal.csv")))),
		ui.Card(p.T("Payment instructions"), instructions), pager,
		P(Class("muted"), p.Say("The audit log has this digest of its content:"), g.Text(" "), Code(g.Text(p.s.Digest))),
	}
}

// payers returns a balance of each party that pays from an account.
func (p page) payers() (found []papers.Balance) {
	pays := map[string]bool{}
	for _, payment := range p.s.Payments {
		pays[payment.From] = pays[payment.From] || payment.FromAccount.ID() != ""
	}
	for _, b := range p.s.Balances {
		if pays[b.Party] {
			found, pays[b.Party] = append(found, b), false
		}
	}
	return found
}
