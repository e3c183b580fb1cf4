package signin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
)

// tokenCard lists an account's. Revoking puts some content in the form that ends one.
func tokenCard(v *ui.View, tokens []accounts.Token, mayMake bool, revoking func(id string, content g.Node) g.Node) g.Node {
	slices.Reverse(tokens)
	content := ui.Empty("key-round", v.T("No tokens"), v.T("A token lets a script or another system use the API, within the scopes that it is given."))
	if len(tokens) > 0 {
		headings := []string{v.T("Token"), v.T("Scopes"), v.T("Workspace"), v.T("Last used"), v.T("Expires"), ""}
		content = ui.Table(headings, g.Map(tokens, func(t accounts.Token) g.Node {
			dialog := "revoke-" + t.ID
			return Tr(
				Td(Div(Class("lines"), g.Text(t.Label)), Small(Class("muted mono"), g.Text(accounts.TokenPrefix+t.ID+"_…"))),
				Td(Div(Class("row"), g.Map(t.Scopes, func(scope string) g.Node { return scopeBadge(v, scope) }))),
				ui.Cell(cmp.Or(t.Workspace, v.T("All"))), Td(momentOrNever(v, t.Used)),
				Td(g.If(t.Expired, ui.Badge(ui.Bad, v.T("Expired"))), g.If(!t.Expired, ui.Moment(t.Expires))),
				ui.Figure(g.Group{
					Button(ui.Opens(dialog), Class("quiet"), v.Say("Revoke")),
					v.Dialog(dialog, v.T("Revoke this token?"), revoking(t.ID, g.Group{ui.Done(v.T("The token is revoked.")),
						P(Class("lines"), v.Say("Whatever uses “%s” stops working at once.", t.Label)), v.Buttons(ui.Submit(v.T("Revoke")))})),
				}))
		}))
	}
	return ui.CardWith(v.T("API tokens"), g.If(mayMake, Button(ui.Opens("new-token"), ui.Icon("plus"), v.Say("New token"))), content)
}

func momentOrNever(v *ui.View, at string) g.Node {
	if at == "" {
		return Span(Class("muted"), v.Say("Never"))
	}
	return ui.Moment(at)
}

func areaName(v *ui.View, area string) string {
	return cmp.Or(map[api.Area]string{"*": v.T("Everything"), api.Audit: v.T("Audit log"), api.Metrics: v.T("Metrics"), api.Plans: v.T("Reconciliations"), api.Tables: v.T("Tables")}[api.Area(area)], v.Word(area))
}

func scopeBadge(v *ui.View, scope string) g.Node {
	area, level, _ := strings.Cut(scope, ":")
	if level == "write" {
		return ui.Badge(ui.Warn, v.T("%s: read and write", areaName(v, area)))
	}
	return ui.Badge(ui.Plain, v.T("%s: read", areaName(v, area)))
}

func tokenFields(v *ui.View, owner *accounts.Account) g.Node {
	areas := slices.DeleteFunc(append([]string{"*"}, api.TokenAreas()...), func(area string) bool {
		return !owner.ServerAdministrator && (area == string(api.Server) || area == string(api.Metrics))
	})
	return g.Group{
		reveals("token", "secret"),
		ui.Field(v.T("What it is for"), "", Input(Name("label"), Required(), MaxLength("60"), AutoComplete("off"), Placeholder(v.T("Nightly upload of bank statements")))),
		Div(Class("halves"),
			ui.Field(v.T("Workspace"), "", Select(Name("workspace"), ui.Choice("", v.T("All"), ""),
				g.Map(owner.Workspaces, func(m accounts.Membership) g.Node { return ui.Choice(m.Workspace, m.Workspace, "") }))),
			ui.Field(v.T("Expires after"), "", Select(Name("days"), Data("json", ""), g.Map([]int{7, 30, accounts.UsualTokenDays, 365, accounts.MostTokenDays}, func(days int) g.Node {
				return ui.Choice(strconv.Itoa(days), v.T("%d days", days), strconv.Itoa(accounts.UsualTokenDays))
			})))),
		FieldSet(Legend(v.Say("What it may do")), Div(Class("halves scopes"), g.Map(areas, func(area string) g.Node {
			return Label(Span(g.Text(areaName(v, area))), Select(Name("scopes[]"), Data("area", area),
				ui.Choice("", "—", ""), ui.Choice(area+":read", v.T("Read only"), ""), ui.Choice(area+":write", v.T("Read and write"), "")))
		}))),
		Small(Class("muted"), v.Say("A token can never do more than its account's roles allow, and cannot manage accounts or tokens.")),
		v.Buttons(ui.Submit(v.T("Create the token"))),
	}
}

func tokenDialogs(v *ui.View, form g.Node) g.Node {
	return g.Group{
		v.Dialog("new-token", v.T("New token"), form),
		revealing(v, "token", v.T("Copy your token"), v.T("It is not shown again. Keep it as you would a password."),
			P(Class("muted"), v.Say("Send it with each request, in this header:")), Pre(g.Text("Authorization: Bearer "+accounts.TokenPrefix+"…"))),
	}
}
