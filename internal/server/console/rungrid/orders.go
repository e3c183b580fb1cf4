package rungrid

import (
	"maps"
	"slices"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/flowruns"
)

var backfillCount = ui.Part(Console, ui.Where{Path: "/flow-runs/backfill-count", Needs: api.Operator | api.Developer}, countBackfill)

// flowHeading opens the runs of one flow, with all that can be ordered of it.
func flowHeading(v *ui.View, grid *schedule.Grid) g.Node {
	row, environment := grid.Flows[0], string(grid.Environment)
	named, steers := g.Group{ui.Hidden("flow", row.Flow), ui.Hidden("environment", environment)}, maySteer(v, grid.Environment) && row.Version != 0
	about := timingOf(v, row)
	if row.Version != 0 {
		about = v.T("Version %d", row.Version) + " · " + about
	}
	pausing := ui.Form(v, flowruns.PauseFlow, nil, named, ui.Done(v.T("The flow is paused.")), Button(ID("pausing"), Type("submit"), ui.Icon("pause"), v.Say("Pause")))
	if row.Paused {
		pausing = ui.Form(v, flowruns.ResumeFlow, nil, named, ui.Done(v.T("The flow is resumed.")), Button(ID("pausing"), Type("submit"), ui.Icon("play"), v.Say("Resume")))
	}
	return g.Group{
		v.Heading(about, v.EnvironmentSwitch(environment), A(Class("button"), Href(v.Link("/flows/"+row.Flow)), ui.Icon("workflow"), v.Say("Open the flow")), g.If(steers, g.Group{
			pausing,
			Button(ID("cancel-all"), ui.Opens("cancel"), ui.Icon("ban"), v.Say("Cancel runs")),
			Button(ID("backfilling"), ui.Opens("backfill"), ui.Icon("calendar-range"), v.Say("Backfill")),
			Button(ID("triggering"), ui.Opens("trigger"), Class("primary"), ui.Icon("play"), v.Say("Run now")),
		})),
		g.If(row.Paused, Div(ID("paused"), ui.Notice(ui.Warn, v.Say("The flow is paused, and begins no runs. Those under way go on.")))),
		g.If(steers, g.Group{
			triggerDialog(v, row, named), backfillDialog(v, row, named),
			v.Dialog("cancel", v.T("Cancel runs"), ui.Form(v, flowruns.CancelFlow, nil, named, ui.Done(v.T("The runs are cancelled.")),
				P(v.Say("Every run of %s that is queued or under way is stopped. What its tasks have published stays.", row.Flow)), confirm(v, v.T("Cancel the runs")))),
		}),
	}
}

// confirm ends a form that cancels something, where a button called Cancel would mislead.
func confirm(v *ui.View, label string) g.Node {
	return Div(Class("row end"), Button(Type("button"), Data("closes", ""), v.Say("Go back")), Button(Type("submit"), Class("danger"), g.Text(label)))
}

func parameters(v *ui.View, row *schedule.FlowRow) g.Node {
	return g.Map(slices.Sorted(maps.Keys(row.Params)), func(name string) g.Node {
		hint, required := v.T("A parameter. Left empty, it has its default."), slices.Contains(row.Required, name)
		if required {
			hint = v.T("A parameter that has no default.")
		}
		return ui.Field(name, hint, Input(Name("params."+name), Placeholder(row.Params[name]), g.If(required, Required())))
	})
}

func triggerDialog(v *ui.View, row *schedule.FlowRow, named g.Node) g.Node {
	return v.Dialog("trigger", v.T("Run %s", row.Flow), ui.Form(v, flowruns.Trigger, nil, named, ui.Then(v.Link("/flow-runs")+"/{run}"),
		ui.Field(v.T("Business date"), "", Input(Type("date"), Name("date"), Required(), Value(row.Timing.DateAt(time.Now())))),
		parameters(v, row), ui.Check(v.T("Wait for no other flow"), Name("alone")), v.Buttons(ui.Submit(v.T("Start the run")))))
}

func backfillDialog(v *ui.View, row *schedule.FlowRow, named g.Node) g.Node {
	return v.Dialog("backfill", v.T("Backfill %s", row.Flow), ui.Form(v, flowruns.Backfill, nil, named, ui.Done(v.T("The runs are queued.")),
		Div(Class("pair"),
			ui.Field(v.T("First date"), "", Input(Type("date"), Name("from"), Required())),
			ui.Field(v.T("Last date"), "", Input(Type("date"), Name("through"), Required(), Value(row.Timing.DateAt(time.Now()))))),
		parameters(v, row),
		ui.Field(v.T("Runs at once"), v.T("Left empty, the flow's own limit holds."), Input(Type("number"), Name("at_once"), Min("1"), Max("1000"))),
		ui.Check(v.T("Also run the dates that have succeeded"), Name("again")), ui.Check(v.T("Wait for no other flow"), Name("alone")),
		Div(Class("stack"), Aria("live", "polite"), g.Attr("hx-get", backfillCount.URL(v.Workspace(), nil)), g.Attr("hx-include", "closest form"),
			g.Attr("hx-trigger", "input from:#backfill delay:200ms"), g.Attr("hx-sync", "this:replace"), unchosen(v))))
}

func unchosen(v *ui.View) g.Node {
	return g.Group{ui.Notice(ui.Plain, v.Say("Choose the dates, and the runs are counted here before any starts.")), v.Buttons(ui.Submit(v.T("Start"), Disabled()))}
}

// countBackfill reads the dialog's own fields. Only its answer has a button that works, so the count always comes first.
func countBackfill(v *ui.View, _ *api.None) (g.Node, error) {
	query := v.Request.URL.Query()
	order := flowruns.BackfillOrder{From: query.Get("from"), Through: query.Get("through"), Again: query.Has("again")}
	if order.Flow, order.Environment, order.Params = query.Get("flow"), query.Get("environment"), map[string]string{}; order.From == "" || order.Through == "" {
		return unchosen(v), nil
	}
	for field := range query {
		if name, isParam := strings.CutPrefix(field, "params."); isParam && query.Get(field) != "" {
			order.Params[name] = query.Get(field)
		}
	}
	b, err := flowruns.PreviewBackfill.Do(v.Call, &flowruns.BackfillInput{Body: order})
	if err != nil {
		return g.Group{v.Problem(err), v.Buttons(ui.Submit(v.T("Start"), Disabled()))}, nil
	}
	count := int64(len(b.Runs))
	return g.Group{
		ui.Notice(ui.Info, Strong(g.Text(v.N(count, "%s run will be queued.", "%s runs will be queued."))), g.If(len(b.Standing) > 0,
			P(g.Text(v.N(int64(len(b.Standing)), "%s date is left out, since it has succeeded or is under way.", "%s dates are left out, since they have succeeded or are under way."))))),
		v.Buttons(ui.Submit(v.N(count, "Start %s run", "Start %s runs"), g.If(count == 0, Disabled()))),
	}, nil
}
