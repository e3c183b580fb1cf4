package settings

import (
	"cmp"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

func init() { ui.Page(Console, at("/grants"), showGrants) }

func privilege(v *ui.View, p access.Privilege) string {
	return map[access.Privilege]string{access.Read: v.T("Read rows"), access.Write: v.T("Write rows"), access.Sensitive: v.T("See sensitive columns")}[p]
}

func grantee(v *ui.View, to string) string {
	if role, is := strings.CutPrefix(to, access.RolePrefix); is {
		return v.T("Role: %s", v.Word(role))
	}
	return to
}

func showGrants(v *ui.View, in *api.Paging) (g.Node, error) {
	page, err := admin.ListGrants.Do(v.Call, in)
	if err != nil {
		return nil, err
	}
	members, err := admin.ListMembers.Do(v.Call, &api.Paging{Limit: 1000})
	if err != nil {
		return nil, err
	}
	var rows g.Group
	for i, grant := range page.Grants.Grants {
		on := ui.Hidden("tables[]", strings.TrimPrefix(grant.On, access.TablePrefix))
		if plan, is := strings.CutPrefix(grant.On, access.PlanPrefix); is {
			on = ui.Hidden("plans[]", plan)
		}
		rows = append(rows, Tr(Td(Strong(g.Text(grantee(v, grant.To)))), ui.Cell(privilege(v, grant.Privilege)), Td(thing(v, grant.On)),
			ui.Cell(cmp.Or(v.Word(grant.Environment), v.T("Both environments"))),
			actions(removes(v, "revoke-"+strconv.Itoa(i), v.T("Revoke this grant"), v.T("A flow that needs it fails from its next attempt."), admin.Revoke, nil,
				ui.Hidden("to[]", grant.To), ui.Hidden("privileges[]", string(grant.Privilege)), ui.Hidden("environment", grant.Environment), on))))
	}
	content := ui.Table([]string{v.T("Granted to"), v.T("Privilege"), v.T("Table or plan"), v.T("Environment"), ""}, rows...)
	if rows == nil {
		content = ui.Empty("key-round", v.T("No grants yet"), v.T("So only administrators can use tables. To start, let the developers read and write dw.*"))
	}
	return g.Group{
		top(v, "/grants", v.T("A flow has the grants of whoever submitted it. Administrators may read and write every table, but need a grant for sensitive columns."), adds("add", "plus", v.T("Add a grant"))),
		ui.Card("", content), v.Pager(*in, page.Next), v.Dialog("add", v.T("Add a grant"), grantForm(v, members.Members.Members)),
	}, nil
}

func grantForm(v *ui.View, members []workspace.Member) g.Node {
	return ui.Form(v, admin.Grant, nil, ui.Done(v.T("Saved.")),
		ui.Field(v.T("Granted to"), "", Select(Name("to[]"),
			g.Map(roles, func(r workspace.Role) g.Node {
				return ui.Choice(access.RolePrefix+string(r), grantee(v, access.RolePrefix+string(r)), access.RolePrefix+string(workspace.Developer))
			}),
			g.Map(members, func(m workspace.Member) g.Node { return ui.Choice(m.Name, m.Name, "") }))),
		FieldSet(Legend(v.Say("Privilege")), Div(Class("row wide"), g.Map([]access.Privilege{access.Read, access.Write, access.Sensitive}, func(p access.Privilege) g.Node {
			return ui.Check(privilege(v, p), Name("privileges[]"), Value(string(p)), g.If(p == access.Read, Checked()))
		}))),
		ui.Field(v.T("Tables"), v.T("A * is any text, as in dw.* or shop:public.*"), Input(Name("tables[]"), AutoComplete("off"))),
		ui.Field(v.T("Or a plan"), v.T("Only to see its sensitive fields"), Input(Name("plans[]"), AutoComplete("off"))),
		ui.Field(v.T("Environment"), "", Select(Name("environment"), ui.Choice("", v.T("Both environments"), ""),
			g.Map(environments, func(e string) g.Node { return ui.Choice(e, v.Word(e), "") }))),
		v.Buttons(ui.Submit(v.T("Add"))))
}
