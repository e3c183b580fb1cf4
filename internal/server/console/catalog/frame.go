package catalog

import (
	"cmp"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/tables"
)

// page is one of the section's, in an environment.
type page struct {
	*ui.View
	tables.Site
}

func newPage(v *ui.View) (page, error) {
	e, err := workspace.ParseEnvironment(cmp.Or(v.Request.FormValue("environment"), string(task.Production)))
	return page{v, tables.Site{Environment: string(e)}}, err
}

func addPage[In any](path string, show func(page, *In) (g.Node, error)) {
	ui.Page(Console, ui.Where{Path: path, Needs: api.Viewer, Nav: ui.Tables}, func(v *ui.View, in *In) (g.Node, error) {
		p, err := newPage(v)
		if err != nil {
			return nil, err
		}
		return show(p, in)
	})
}

// to is Link, within the page's environment.
func (p page) to(path string, query ...string) string {
	return p.Link(path, append(query, "environment", p.Environment)...)
}

func (p page) tab(label, path string, query ...string) ui.Tab {
	return ui.Tab{Label: label, To: p.to(path, query...), Current: p.Request.URL.EscapedPath() == p.Link(path)}
}

// opening is that of a page about all tables.
func (p page) opening(buttons ...g.Node) g.Node {
	p.Title = p.T("Catalogue")
	return g.Group{
		p.Heading(p.T("What the flows publish, where it comes from, and how far it can be trusted."), p.EnvironmentSwitch(p.Environment), g.Group(buttons)),
		ui.Tabs(p.tab(p.T("Tables"), "/tables"), p.tab(p.T("Lineage"), "/tables/lineage"), p.tab(p.T("Quality"), "/tables/quality"), p.tab(p.T("Query"), "/tables/query")),
	}
}

// openingOf is that of a page about one table.
func (p page) openingOf(table, about string, buttons ...g.Node) g.Node {
	p.Title = table
	return g.Group{
		ui.Back(p.to("/tables"), p.T("Catalogue")),
		p.Heading(about, p.EnvironmentSwitch(p.Environment),
			g.If(tables.InWarehouse(table), A(Class("button"), Href(p.to("/tables/query", "table", table)), ui.Icon("terminal"), p.Say("Query"))), g.Group(buttons)),
		ui.Tabs(p.tab(p.T("Overview"), "/tables/table", "name", table), p.tab(p.T("Lineage"), "/tables/lineage", "name", table), p.tab(p.T("Quality"), "/tables/quality", "table", table)),
	}
}

func (p page) toFlows() g.Node {
	return A(Class("button"), Href(p.Link("/flows")), p.Say("Go to the flows"))
}

func (p page) taskLink(flow, name string) g.Node {
	return A(Href(p.Link("/flows/"+flow)), g.Text(flow+"."+name))
}
