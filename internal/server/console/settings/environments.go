package settings

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

func init() {
	ui.Page(Console, at("/environments"), showEnvironments)
	ui.Page(Console, at("/storage"), showStorage)
}

func onServerLink(name string) string { return "/server/workspaces/" + url.PathEscape(name) }

// toServer leads those who may go there to the rest of a workspace's settings.
func toServer(v *ui.View) g.Node {
	return g.If(v.May(admin.Inspect), A(Class("button"), Href(onServerLink(v.Workspace())), ui.Icon("server"), v.Say("Server settings")))
}

// productionFirst returns an overview's environments in the order of the console.
func productionFirst(o *workspace.Overview) []workspace.Place {
	places := slices.Clone(o.Environments)
	slices.Reverse(places)
	return places
}

func showEnvironments(v *ui.View, _ *api.None) (g.Node, error) {
	overview, err := admin.Show.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	return g.Group{
		top(v, "/environments", v.T("Flows are tried in development, and run in production. What they have of the machine is set by the server's administrators."), toServer(v)),
		Div(Class("columns"), g.Map(productionFirst(overview), func(p workspace.Place) g.Node { return environmentCard(v, p) })),
	}, nil
}

func environmentCard(v *ui.View, p workspace.Place) g.Node {
	e, commands := string(p.Environment), ui.Badge(ui.Plain, v.T("Not allowed"))
	if p.Commands {
		commands = ui.Badge(ui.Warn, v.T("Allowed"))
	}
	var schemas g.Group
	for i, name := range slices.Sorted(maps.Keys(p.Schemas)) {
		schemas = append(schemas, Tr(Td(Code(g.Text(name))), Td(Code(g.Text(p.Schemas[name]))),
			actions(removes(v, e+"-schema-"+strconv.Itoa(i), v.T("Remove %s", name), v.T("Flows then use the schema under its own name. No table is moved."), admin.SetSchema, nil, ui.Hidden("environment", e), ui.Hidden("name", name)))))
	}
	return ui.CardWith(v.Word(e), g.Group{Button(ui.Opens(e+"-slots"), v.Say("Change slots")), Button(ui.Opens(e+"-schema"), v.Say("Rename a schema"))},
		ui.Facts(
			ui.Fact(v.T("Files"), A(Href(v.Link("/files", "environment", e)), v.Say("Browse"))),
			ui.Fact(v.T("Connections"), A(Href(v.Link("/settings/connections", "environment", e)), v.Say("Manage"))),
			ui.Fact(v.T("Slots"), v.Say("%d tasks at once, with %d kept for core work", p.Slots, *p.Reserved)),
			ui.Fact(v.T("Warehouse memory"), g.Text(humanize.IBytes(uint64(p.Memory)))),
			ui.Fact(v.T("Environment variables"), g.Text(cmp.Or(strings.Join(p.Secrets, ", "), v.T("None")))),
			ui.Fact(v.T("Command tasks"), commands),
			g.If(schemas == nil, ui.Fact(v.T("Schemas"), v.Say("As flows name them")))),
		v.Dialog(e+"-slots", v.T("Change slots"), ui.Form(v, admin.SetEnvironment, nil, ui.Done(v.T("Saved.")), ui.Hidden("environment", e),
			ui.Field(v.T("Tasks at once"), "", Input(Type("number"), Name("slots"), Min("1"), Max("10000"), Value(strconv.Itoa(p.Slots)), Required())),
			ui.Field(v.T("Kept for core work"), v.T("Other flows leave these places free."), Input(Type("number"), Name("reserved"), Min("0"), Value(strconv.Itoa(*p.Reserved)), Required())),
			v.Buttons(ui.Submit(v.T("Save"))))),
		v.Dialog(e+"-schema", v.T("Rename a schema"), ui.Form(v, admin.SetSchema, nil, ui.Done(v.T("Saved.")), ui.Hidden("environment", e),
			ui.Field(v.T("Schema in flows"), "", Input(Name("name"), Placeholder("dw"), Required())),
			ui.Field(v.T("Real name"), v.T("On every connection of this environment"), Input(Name("real_name"), Placeholder("dw_dev"), Required())),
			v.Buttons(ui.Submit(v.T("Save"))))),
		g.If(schemas != nil, ui.Table([]string{v.T("Schema in flows"), v.T("Real name"), ""}, schemas...)))
}

func retention(v *ui.View, r upkeep.Retention) string {
	if r == 0 {
		return v.T("For ever")
	}
	return v.N(int64(r), "%s day", "%s days")
}

func showStorage(v *ui.View, _ *api.None) (g.Node, error) {
	info, err := admin.DescribeBooks.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	return g.Group{
		top(v, "/storage", v.T("The books keep each run's rows and matches. Past retention those go, while breaks, figures, settlements and the log stay."),
			toServer(v), Button(ui.Opens("prune"), ui.Icon("eraser"), v.Say("Free space"))),
		g.If(info.FilesProblem != "", ui.Notice(ui.Bad, v.Say("The server cannot reach the books' files. Tell its administrator."))),
		Div(Class("stats"),
			ui.Stat(v.T("Space used"), g.Text(humanize.IBytes(uint64(info.KeptBytes))), v.N(info.KeptFiles, "%s file", "%s files"), ""),
			ui.Stat(v.T("Recorded runs"), ui.Count(info.Runs), v.N(info.PrunedRuns, "%s past retention", "%s past retention"), ""),
			ui.Stat(v.T("Retention"), g.Text(retention(v, info.Retention)), v.T("Set by the server's administrators"), ""),
			ui.Stat(v.T("Log entries"), ui.Count(info.LogEntries), v.T("Never removed"), v.Link("/audit"))),
		v.Dialog("prune", v.T("Free space"), ui.Form(v, admin.Prune, nil, ui.Done(v.T("What was no longer needed is removed.")),
			P(v.Say("This removes the rows of dates that are past retention, which can then be neither restated nor settled, and whatever interrupted runs have left.")),
			v.Buttons(ui.Submit(v.T("Free space"))))),
	}, nil
}
