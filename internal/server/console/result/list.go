package result

import (
	"fmt"
	"slices"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/jobs"
	"github.com/tieout/tieout/internal/server/routes/runs"
)

func init() {
	ui.Page(Console, ui.Where{Path: "/runs", Needs: api.Viewer, Nav: ui.Reconciliations}, showList)
}

type listInput struct {
	runs.RecordedInput
	State string `query:"state"`
	Tab   string `query:"tab"`
}

func showList(v *ui.View, in *listInput) (g.Node, error) {
	v.Title = v.T("Runs")
	inBooks, show := in.Tab == "books", started
	if inBooks {
		show = recorded
	}
	content, err := show(v, in)
	states := []jobs.State{jobs.Queued, jobs.Running, jobs.Done, jobs.Failed, jobs.Cancelled}
	return g.Group{
		ui.Back(v.Link("/reconciliations"), v.T("Reconciliations")),
		v.Heading(v.T("Every run that was started here in the last 30 days, and every date in the books.")),
		ui.Tabs(
			ui.Tab{Label: v.T("Started here"), To: v.Link("/runs", "plan", in.Plan), Current: !inBooks},
			ui.Tab{Label: v.T("In the books"), To: v.Link("/runs", "plan", in.Plan, "tab", "books"), Current: inBooks}),
		Form(Class("row"), Method("get"), Role("search"), ui.Hidden("tab", in.Tab),
			Input(Type("search"), Name("plan"), Value(in.Plan), Placeholder(v.T("A plan's name")), Aria("label", v.T("A plan's name"))),
			g.If(inBooks, Input(Name("partition"), Value(in.Partition), Placeholder(v.T("Partition")), Aria("label", v.T("Partition")))),
			g.If(!inBooks, Select(Name("state"), Aria("label", v.T("State")), ui.Choice("", v.T("Any state"), in.State),
				g.Map(states, func(s jobs.State) g.Node { return ui.Choice(string(s), v.Word(string(s)), in.State) }))),
			Button(ui.Icon("funnel"), v.Say("Filter"))),
		content,
	}, err
}

func noRuns(v *ui.View, in *listInput) g.Node {
	if in.Plan+in.Partition+in.State != "" {
		return ui.Card("", ui.Empty("search", v.T("No run fits"), v.T("A name must be given in full, as the plan spells it."),
			A(Class("button"), Href(v.Link("/runs", "tab", in.Tab)), v.Say("Show all"))))
	}
	return ui.Card("", ui.Empty("play", v.T("No runs yet"), v.T("Choose a reconciliation, and try it or record it for a business date."),
		A(Class("button primary"), Href(v.Link("/reconciliations")), v.Say("Choose a reconciliation"))))
}

func started(v *ui.View, in *listInput) (g.Node, error) {
	found, err := runs.List.Do(v.Call, &runs.ListInput{Paging: in.Paging, Plan: in.Plan, State: in.State})
	if err != nil || len(found.Runs) == 0 {
		return noRuns(v, in), err
	}
	keep := ID("runs")
	if slices.ContainsFunc(found.Runs, func(r *runs.Run) bool { return !r.State.Ended() }) {
		keep = ui.Every("runs", "2s", v.Request.URL.RequestURI())
	}
	headings := []string{v.T("Run"), v.T("Plan"), v.T("Business date"), v.T("Kind"), v.T("State"), ">" + v.T("Matches"), ">" + v.T("Breaks"), v.T("Started by")}
	return Div(Class("stack"), keep, ui.Card("", ui.Table(headings, g.Map(found.Runs, func(r *runs.Run) g.Node {
		var matches, breaks g.Node
		kind := kindOf(v, r.Recorded)
		if f := r.Figures; f != nil {
			if matches, breaks = ui.Count(f.Matches), breakCount(f.Breaks); f.Action != "" {
				kind = v.Word(string(f.Action))
			}
		}
		return Tr(Td(Class("nowrap"), A(ID(fmt.Sprint("run-", r.ID)), Href(runLink(v, r.ID)), v.Say("Run %d", r.ID))), planCell(v, r.Plan, r.Partition), Td(Class("nowrap"), g.Text(r.Date)),
			ui.Cell(kind), Td(stateBadge(v, r.Status)), ui.Figure(matches), ui.Figure(breaks), byWhom(r.Actor, r.QueuedAt))
	}))), v.Pager(in.Paging, found.Next)), nil
}

func recorded(v *ui.View, in *listInput) (g.Node, error) {
	found, err := runs.ListRecorded.Do(v.Call, &in.RecordedInput)
	if err != nil || len(found.Runs) == 0 {
		return noRuns(v, in), err
	}
	headings := []string{v.T("Business date"), v.T("Plan"), ">" + v.T("Rows"), ">" + v.T("Matches"), ">" + v.T("Breaks"), ">" + v.T("Earlier breaks cleared"), v.T("Recorded by")}
	return g.Group{ui.Card("", ui.Table(headings, g.Map(found.Runs, func(r daily.Listed) g.Node {
		f := r.Figures
		return Tr(Td(Class("nowrap"), A(Href(dateLink(v, r.Plan, r.Partition, r.Date)), g.Text(r.Date)), g.If(r.Version > 1, g.Group{g.Text(" "), ui.Badge(ui.Info, v.T("Version %d", r.Version))})),
			planCell(v, r.Plan, r.Partition), ui.Figure(ui.Count(both(f.Rows))), ui.Figure(ui.Count(f.Matches)), ui.Figure(breakCount(both(f.Breaks))),
			ui.Figure(ui.Count(both(f.Cleared))), byWhom(r.Actor, r.At))
	}))), v.Pager(in.Paging, found.Next)}, nil
}

func planCell(v *ui.View, plan, partition string) g.Node {
	return Td(A(Href(v.Link("/runs", "plan", plan, "tab", v.Request.URL.Query().Get("tab"))), g.Text(plan)), g.If(partition != "", Span(Class("muted"), g.Text(" · "+partition))))
}

func byWhom(who, when string) g.Node {
	return Td(g.Text(who+" "), Small(Class("muted"), ui.Moment(when)))
}

func breakCount(n int64) g.Node { return Span(g.If(n > 0, Class("bad toned")), ui.Count(n)) }
