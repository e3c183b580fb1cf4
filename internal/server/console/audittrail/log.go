package audittrail

import (
	"cmp"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/auditlog"
)

func init() { ui.Page(Console, ui.Where{Path: "/audit", Needs: api.Viewer, Nav: ui.Audit}, showLog) }

func showLog(v *ui.View, in *auditlog.ListInput) (g.Node, error) {
	v.Title = v.T("Audit log")
	in.Order = cmp.Or(in.Order, "newest")
	names, err := auditlog.Names.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	words := newWording(v)
	var list g.Node
	if page, err := auditlog.List.Do(v.Call, in); err != nil {
		list = v.Problem(err)
	} else {
		list = words.list(in, page)
	}
	export := func(format, label string) g.Node {
		return A(Href(auditlog.Export.URL(v.Workspace(), &auditlog.ExportInput{Filter: in.Filter, Format: format})), g.Text(label))
	}
	return g.Group{
		v.Heading(v.T("Every change, with who made it. Each entry is sealed by a hash of the one before."),
			Details(Class("menu end"), Summary(Class("button"), ui.Icon("download"), v.Say("Export")),
				Div(export("csv", v.T("For a spreadsheet (CSV)")), export("jsonl", v.T("For a program (JSON Lines)")))),
			g.If(v.May(auditlog.Verify), Button(ui.Opens("verify"), ui.Icon("shield-check"), v.Say("Verify")))),
		words.filters(in, names), list, g.If(v.May(auditlog.Verify), verifyDialog(v)),
	}, nil
}

func isFiltered(in *auditlog.ListInput) bool { return in.Filter != auditlog.Filter{Order: in.Order} }

func (w *wording) filters(in *auditlog.ListInput, names *audit.Known) g.Node {
	choices := func(all string, known []string, chosen string, label func(string) string) g.Node {
		if chosen != "" && !slices.Contains(known, chosen) {
			known = append(known, chosen)
		}
		return g.Group{ui.Choice("", all, chosen), g.Map(known, func(name string) g.Node { return ui.Choice(name, label(name), chosen) })}
	}
	return Form(Class("filters"), Role("search"), g.If(in.Subject != "", ui.Hidden("subject", in.Subject)),
		Div(Class("grow"), ui.Field(w.T("Mentions"), "", Input(Type("search"), Name("mentions"), Value(in.Mentions), Placeholder(w.T("A plan, a flow, a break's ID or a note"))))),
		ui.Field(w.T("Who"), "", Select(Name("by"), choices(w.T("Anyone"), names.Actors, in.By, func(name string) string { return name }))),
		ui.Field(w.T("What happened"), "", Select(Name("action"), choices(w.T("Anything"), names.Actions, in.Action, w.action))),
		ui.Field(w.T("From (UTC)"), "", Input(Type("date"), Name("from"), Value(in.From))),
		ui.Field(w.T("Through (UTC)"), "", Input(Type("date"), Name("through"), Value(in.Through))),
		ui.Field(w.T("Order"), "", Select(Name("order"), ui.Choice("newest", w.T("Newest first"), in.Order), ui.Choice("oldest", w.T("Oldest first"), in.Order))),
		Button(Type("submit"), ui.Icon("funnel"), w.Say("Filter")),
		g.If(isFiltered(in), A(Class("button quiet"), Href(w.Link("/audit")), w.Say("Clear filters"))))
}

func (w *wording) list(in *auditlog.ListInput, page *audit.Page) g.Node {
	pager := w.Pager(in.Paging, page.Next)
	if page.Next != "" && len(page.Entries) < in.Size() {
		pager = Div(Class("row end"), Span(Class("muted"), w.Say("The search has reached entry %s. The next page goes on from there.", page.Next)), pager)
	}
	switch {
	case len(page.Entries) > 0:
	case isFiltered(in) || in.After != "":
		return g.Group{ui.Card("", ui.Empty("search", w.T("No entry fits"), w.T("Text is searched as it is typed, with its capitals. Try less of it, or other dates."))), pager}
	default:
		return ui.Card("", ui.Empty("scroll-text", w.T("Nothing has happened yet"), w.T("Runs, decisions and changes of settings will be listed here.")))
	}
	return g.Group{ui.Card("", ui.Table([]string{w.T("Entry"), w.T("When"), w.T("Who"), w.T("What happened"), w.T("Subject")},
		g.Map(page.Entries, func(e *audit.Shown) g.Node {
			d, number := detailOf(e), strconv.FormatInt(e.Seq, 10)
			return Tr(Td(A(Href(w.Link("/audit/"+number)), Aria("label", w.T("Entry %d", e.Seq)), g.Text(number))),
				Td(Class("muted"), ui.Moment(e.At)), ui.Cell(e.Actor),
				Td(A(Class("deed"), Href(w.Link("/audit/"+number)), TabIndex("-1"), g.Text(w.action(e.Action))),
					Small(Class("gist muted"), g.Text(fault.Shorten(w.gist(e, d), 200)))),
				Td(Class("subject"), w.subject(e, d)))
		}))), pager}
}
