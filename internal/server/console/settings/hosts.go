package settings

import (
	"cmp"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

func init() { ui.Page(Console, onServer("/hosts"), showHosts) }

func showHosts(v *ui.View, in *api.Paging) (g.Node, error) {
	page, err := admin.ListHosts.Do(v.Call, in)
	all, unknown := admin.ListWorkspaces.Do(v.Call, &api.Paging{Limit: 1000})
	if err = cmp.Or(err, unknown); err != nil {
		return nil, err
	}
	var rows g.Group
	for i, h := range page.Hosts.Hosts {
		rows = append(rows, Tr(Td(Div(Class("row"), Code(g.Text(h.Host)), g.If(h.Private, ui.Badge(ui.Warn, v.T("Private network"))))),
			ui.Cell(cmp.Or(h.Workspace, v.T("All workspaces"))), Td(Class("lines"), g.Text(h.Note)), Td(Class("muted"), ui.Moment(h.AddedAt), g.Text(" · "+h.AddedBy)),
			actions(removes(v, "remove-"+strconv.Itoa(i), v.T("Remove %s", h.Host), v.T("Plans and flows that reach it fail from their next attempt."),
				admin.RemoveHost, &admin.RemoveHostInput{Host: h.Host, Workspace: h.Workspace}))))
	}
	content := ui.Table([]string{v.T("Host"), v.T("Workspace"), v.T("Note"), v.T("Last changed"), ""}, rows...)
	if rows == nil {
		content = ui.Empty("globe", v.T("No host is allowed yet"), v.T("So plans and flows work only with uploaded files and the warehouse. Allow each database, bank server and webhook that they need."))
	}
	return g.Group{
		serverTop(v, v.T("Plans, flows and connections reach only these hosts."), adds("add", "plus", v.T("Allow a host"))),
		ui.Card("", content), v.Pager(*in, page.Next),
		v.Dialog("add", v.T("Allow a host"), ui.Form(v, admin.AllowHost, nil, ui.Done(v.T("Saved.")),
			ui.Field(v.T("Host"), v.T("As in sftp.bank.example:22, *.bank.example:443 or 10.0.0.0/24. With no port, any will do."), Input(Name("host"), Required(), AutoComplete("off"), g.Attr("spellcheck", "false"))),
			explained(v.T("Private network"), v.T("Lets the name lead to private addresses, such as 10.x.x.x. This machine's own must be listed by address."), Type("checkbox"), Name("private")),
			ui.Field(v.T("Workspace"), "", Select(Name("workspace"), ui.Choice("", v.T("All workspaces"), ""),
				g.Map(all.Workspaces, func(w workspace.Brief) g.Node { return ui.Choice(w.Name, w.Name, "") }))),
			ui.Field(v.T("Note"), "", Input(Name("note"), MaxLength("150"))), v.Buttons(ui.Submit(v.T("Allow"))))),
	}, nil
}
