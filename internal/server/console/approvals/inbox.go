package approvals

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/inbox"
	"github.com/tieout/tieout/internal/server/routes/overview"
)

func init() {
	ui.Page(Console, ui.Where{Path: "/approvals", Needs: api.Viewer, Nav: ui.Approvals}, showInbox)
	ui.Part(Console, ui.Where{Path: "/approvals/count", Needs: api.Viewer}, showCount)
}

// showCount is the side bar's number of what the reader may decide.
func showCount(v *ui.View, _ *api.None) (g.Node, error) {
	page, err := overview.Approvals.Do(v.Call, &overview.ApprovalsInput{CountsOnly: true})
	if err != nil {
		return nil, err
	}
	n := page.Counts.ToDecide
	return g.Group{g.If(n > 0, Span(Class("badge warn"), Title(v.T("For me to decide")), ui.Count(n)))}, nil
}

type inboxInput struct {
	Whose string `query:"whose"`
	After string `query:"after"`
	// Item is the key of the one whose evidence is shown.
	Item string `query:"item"`
}

func showInbox(v *ui.View, in *inboxInput) (g.Node, error) {
	const recent = 10
	v.Title = v.T("Approvals")
	paging := api.Paging{After: in.After}
	page, err := overview.Approvals.Do(v.Call, &overview.ApprovalsInput{Paging: paging, Whose: in.Whose})
	if err != nil {
		return nil, err
	}
	decided, err := overview.Decisions.Do(v.Call, &overview.DecisionsInput{Limit: recent})
	if err != nil {
		return nil, err
	}
	next := firstToDecide(page.Items)
	chosen, counts := cmp.Or(in.Item, next), page.Counts
	tab := func(label string, whose inbox.Whose, n int64) ui.Tab {
		return ui.Tab{Label: label + " (" + figures.Count(n) + ")", To: v.Link("/approvals", "whose", string(whose)), Current: in.Whose == string(whose)}
	}
	list := ui.Card("", ui.Empty("inbox", v.T("Nothing is waiting"), v.T("Matches by hand, write-offs, settlements and flows come here for a second person to decide.")))
	if len(page.Items) > 0 {
		list = Nav(Class("card waiting"), Aria("label", v.T("Waiting, oldest first")), Ul(g.Map(page.Items, func(item *inbox.Item) g.Node { return waiting(v, item, chosen) })))
	}
	list = Div(Class("stack"), list, v.Pager(paging, page.Next))
	if chosen != "" {
		isListed := slices.ContainsFunc(page.Items, func(item *inbox.Item) bool { return item.Key() == chosen })
		list = Div(Class("inbox"), list, Div(ID("evidence"), Class("stack"), Data("address", v.With("item", chosen)),
			g.If(!isListed && next != "", Div(Class("row end"), A(Class("button"), Href(v.With("item", next)), v.Say("Next in the inbox"), ui.Icon("arrow-right")))),
			evidence(v, chosen, slices.Concat(page.Items, decided.Items))))
	}
	return g.Group{
		v.Heading(v.T("Whatever needs a second person, oldest first. Nobody approves their own request.")),
		ui.Tabs(tab(v.T("All"), "", counts.ToDecide+counts.Own+counts.Others), tab(v.T("For me to decide"), inbox.ToDecide, counts.ToDecide),
			tab(v.T("Asked by me"), inbox.Own, counts.Own), tab(v.T("For others to decide"), inbox.Others, counts.Others)),
		list, g.If(len(decided.Items) > 0, decisions(v, decided.Items)),
	}, nil
}

// firstToDecide returns the key of the oldest item that the reader may decide, or else of the oldest, or "".
func firstToDecide(items []*inbox.Item) string {
	if len(items) == 0 {
		return ""
	}
	return items[max(0, slices.IndexFunc(items, func(item *inbox.Item) bool { return item.Whose == inbox.ToDecide }))].Key()
}

// describe returns an item's icon, what it asks for, and what about.
func describe(v *ui.View, item *inbox.Item) (icon, title, about string) {
	switch item.Kind {
	case inbox.Settlement:
		return "banknote", v.T("Settle %s", item.Name), v.T("Through %s", item.Through)
	case inbox.Release:
		return "rocket", v.T("Release %s", item.Name), v.T("Version %d", item.ID)
	case inbox.Match:
		icon, title = "link", v.N(int64(item.Balance.Count), "Match %s break", "Match %s breaks")
	default:
		icon, title = "eraser", v.N(int64(item.Balance.Count), "Write off %s break", "Write off %s breaks")
	}
	var amounts []string
	for _, total := range item.Balance.Totals {
		if total.Amount != nil {
			amounts = append(amounts, figures.Money(*total.Amount, total.Currency))
		}
	}
	return icon, title, strings.TrimSuffix(figures.Few(item.Balance.Plans)+" · "+strings.Join(amounts, " / "), " · ")
}

func waiting(v *ui.View, item *inbox.Item, chosen string) g.Node {
	icon, title, about := describe(v, item)
	badge := map[inbox.Whose]g.Node{inbox.ToDecide: ui.Badge(ui.Warn, v.T("To decide")), inbox.Own: ui.Badge(ui.Plain, v.T("Mine"))}[item.Whose]
	return Li(A(Href(v.With("item", item.Key())), g.If(item.Key() == chosen, Aria("current", "true")), ui.Icon(icon),
		Div(Class("grow"), Div(Class("title"), Strong(g.Text(title)), badge), Div(g.Text(fault.Shorten(about, 120))),
			Small(g.Text(item.AskedBy+" · "), ui.Moment(item.AskedAt)))))
}

func decisions(v *ui.View, items []*inbox.Item) g.Node {
	words := map[string]string{
		"approved": v.T("Approved"), "rejected": v.T("Rejected"), "withdrawn": v.T("Withdrawn"), "retracted": v.T("Withdrawn"),
		"undone": v.T("Undone"), "void": v.T("Void"), "discarded": v.T("Discarded"), "superseded": v.T("Superseded"),
	}
	tones := map[string]ui.Tone{"approved": ui.Good, "rejected": ui.Bad}
	return ui.CardWith(v.T("Recent decisions"), A(Href(v.Link("/audit")), v.Say("Audit log")),
		ui.Table([]string{v.T("Request"), v.T("Asked by"), v.T("Decision"), v.T("Decided by"), v.T("When"), v.T("Note")}, g.Map(items, func(item *inbox.Item) g.Node {
			_, title, about := describe(v, item)
			return Tr(Td(A(Href("?"+url.Values{"item": {item.Key()}}.Encode()), g.Text(title)), Div(Small(Class("muted"), g.Text(fault.Shorten(about, 120))))),
				ui.Cell(item.AskedBy), Td(ui.Badge(cmp.Or(tones[item.State], ui.Plain), cmp.Or(words[item.State], item.State))), ui.Cell(item.DecidedBy),
				Td(Class("muted"), ui.Moment(item.DecidedAt)), Td(Class("clip"), Title(fault.Shorten(item.Answer, 500)), g.Text(fault.Shorten(item.Answer, 120))))
		})))
}
