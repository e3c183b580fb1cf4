package signin

import (
	"net/http"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/account"
)

// linkSecret is filled in by the script, since the server is never sent that part of the address.
func linkSecret() g.Node { return ui.Hidden("secret", "") }

// linked shows one thing if the address has a good secret, and another if not.
func linked(inspect string, good, bad g.Node) g.Node {
	return Div(Data("link", inspect), Div(Class("stack"), Hidden("hidden"), good), Div(Class("stack"), Hidden("hidden"), bad))
}

func showSetUp(v *ui.View, _ *api.None) (g.Node, error) {
	ways, err := account.Ways.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	if !ways.AwaitsSetUp {
		return v.Redirect("/sign-in")
	}
	v.Title = v.T("Set up Tieout")
	return entrance(v, v.T("Make the first account. It administers the server, and invites everyone else."), linked("",
		ui.Form(v, account.SetUp, nil, Class("stack"), ui.Then("/"), linkSecret(),
			instead(http.StatusNotFound, v.T("This link is no longer good. Use the one from the server's latest start, or start it again.")),
			ui.Field(v.T("Account name"), v.T("It stands beside all that you do, and cannot be changed."), nameInput(AutoComplete("username"))),
			newPassword(v, v.T("Password")), ui.Submit(v.T("Create the account"))),
		whereIsSetUp(v),
	)), nil
}

func showInvitation(v *ui.View, _ *api.None) (g.Node, error) {
	v.Title = v.T("You are invited")
	return redeeming(v, v.T("Password"), v.T("Join"))
}

func showReset(v *ui.View, _ *api.None) (g.Node, error) {
	v.Title = v.T("Choose a new password")
	return redeeming(v, v.T("New password"), v.T("Save and sign in"))
}

func deadLink(v *ui.View) string {
	return v.T("This link has been used, has been replaced or has expired. Ask an administrator for a new one.")
}

func redeeming(v *ui.View, label, button string) (g.Node, error) {
	ways, err := account.Ways.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	return entrance(v, v.T("This link is for you alone, and works once."), linked(account.Inspect.URL("", nil),
		g.Group{
			viaProvider(v, ways.Provider, linkSecret()),
			ui.Form(v, account.Redeem, nil, Class("stack"), ui.Then("/"), linkSecret(), whenGuessable(v), instead(http.StatusNotFound, deadLink(v)),
				ui.Field(v.T("Account name"), "", Input(Data("holder", ""), ReadOnly(), AutoComplete("username"))),
				newPassword(v, label), ui.Submit(button)),
		},
		g.Group{ui.Notice(ui.Warn, g.Text(deadLink(v))), backToSignIn(v)},
	)), nil
}

// reveals makes a form show a field of its answer in the dialog of an ID.
func reveals(dialog, field string) g.Node {
	return g.Group{ui.Then("stay"), Data("reveals", dialog), Data("field", field)}
}

func revealing(v *ui.View, id, title, about string, more ...g.Node) g.Node {
	return v.Dialog(id, title, Div(Class("stack"), ui.Notice(ui.Warn, g.Text(about)),
		Div(Class("row"), Input(Class("grow mono"), ReadOnly(), Aria("label", title)),
			Button(Type("button"), Data("copies", v.T("Copied.")), ui.Icon("copy"), v.Say("Copy"))),
		g.Group(more), Div(Class("row end"), Button(Type("button"), Class("primary"), Data("closes", ""), v.Say("I have kept it")))))
}

func linkDialog(v *ui.View) g.Node {
	return revealing(v, "link", v.T("Pass this link on"), v.T("It is not shown again. Whoever opens it first gets the account, so send it to that person alone."),
		P(Class("muted"), v.Say("An invitation lasts for a week, and a reset link for a day.")))
}
