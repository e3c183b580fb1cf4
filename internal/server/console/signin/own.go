package signin

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/account"
)

// whole is a page that holds all of an account's sessions or tokens.
var whole = api.Paging{Limit: 1000}

func showStart(v *ui.View, _ *api.None) (g.Node, error) {
	theirs, err := v.Workspaces()
	if err != nil {
		return nil, err
	}
	if usual := v.Usual(theirs); usual != "" {
		return v.Redirect("/w/" + url.PathEscape(usual) + string(ui.Today))
	}
	own, err := account.Own.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	v.Title = v.T("Welcome, %s", own.Name)
	about := v.T("Ask a workspace's administrator to add you as “%s”. If you do not know who that is, ask whoever runs this server: %s.", own.Name, strings.Join(own.Administrators, ", "))
	next := A(Class("button"), Href("/"), ui.Icon("refresh-cw"), v.Say("Look again"))
	if own.ServerAdministrator {
		about = v.T("You administer the server, which gives you no role in a workspace that has members. Start one, or ask its administrator to add you.")
		next = A(Class("button primary"), Href("/server/workspaces"), v.Say("Workspaces"))
	}
	return g.Group{v.Heading(""), ui.Card("", ui.Empty("building-2", v.T("You are in no workspace yet"), about, next))}, nil
}

func showOwn(v *ui.View, _ *api.None) (g.Node, error) {
	own, err := account.Own.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	ways, noWays := account.Ways.Do(v.Call, nil)
	sessions, noSessions := account.Sessions.Do(v.Call, &whole)
	tokens, noTokens := account.Tokens.Do(v.Call, &whole)
	if err := cmp.Or(noWays, noSessions, noTokens); err != nil {
		return nil, err
	}
	v.Title = v.T("Your account")
	connectable := own.HasPassword && ways.Provider != ""
	wrong := g.Group{whenLimited(v), instead(http.StatusUnauthorized, v.T("That is not your current password."))}
	current := ui.Field(v.T("Current password"), "", currentPassword("current"))
	return g.Group{
		v.Heading(v.T("How you sign in, where you are signed in, and the programs that act as you.")),
		profile(v, &own.Account,
			g.If(connectable && own.Issuer == "", Button(ui.Opens("connect"), ui.Icon("link"), v.Say("Connect to %s", ways.Provider))),
			g.If(own.HasPassword, Button(ui.Opens("password"), ui.Icon("lock"), v.Say("Change password")))),
		tokenCard(v, tokens.Tokens, true, func(id string, content g.Node) g.Node {
			return ui.Form(v, account.RevokeToken, &account.ByID{ID: id}, content)
		}),
		sessionCard(v, sessions.Sessions),
		tokenDialogs(v, ui.Form(v, account.MakeToken, nil, tokenFields(v, &own.Account))),
		v.Dialog("password", v.T("Change password"), ui.Form(v, account.ChangePassword, nil, wrong, whenGuessable(v),
			ui.Done(v.T("Your password is changed, and your other sessions have ended.")),
			current, newPassword(v, v.T("New password")), v.Buttons(ui.Submit(v.T("Change password"))))),
		g.If(connectable, v.Dialog("connect", v.T("Connect to %s", ways.Provider), ui.Form(v, account.Connect, nil, wrong, leaves(),
			P(v.Say("You can then sign in there as well as with your password. Your other sessions will end.")), current, v.Buttons(ui.Submit(v.T("Continue")))))),
	}, nil
}

func profile(v *ui.View, a *accounts.Account, buttons ...g.Node) g.Node {
	return ui.Card("", Header(Div(Class("row"), avatar(a), H2(g.Text(a.Name)), badges(v, a)), Div(Class("row"), g.Group(buttons))),
		ui.Facts(
			ui.Fact(v.T("Signs in with"), g.Text(signsInWith(v, a))),
			ui.Fact(v.T("Workspaces"), memberships(v, a)),
			ui.Fact(v.T("Account since"), ui.Moment(a.Created)),
			g.If(a.SignedIn != "", ui.Fact(v.T("Last sign-in"), ui.Moment(a.SignedIn))),
		))
}

func avatar(a *accounts.Account) g.Node {
	if a.Kind == accounts.System {
		return Span(Class("avatar plain"), ui.Icon("plug"))
	}
	return Span(Class("avatar"), Aria("hidden", "true"), g.Text(strings.ToUpper(string([]rune(a.Name)[:1]))))
}

func badges(v *ui.View, a *accounts.Account) g.Node {
	return g.Group{
		g.If(a.ServerAdministrator, ui.Badge(ui.Info, v.T("Server administrator"))),
		g.If(a.State == accounts.Invited, ui.Badge(ui.Warn, v.T("Invited"))),
		g.If(a.State == accounts.Disabled, ui.Badge(ui.Bad, v.T("Disabled"))),
	}
}

func signsInWith(v *ui.View, a *accounts.Account) string {
	switch {
	case a.Kind == accounts.System:
		return v.T("Tokens only")
	case a.HasPassword && a.Issuer != "":
		return v.T("Password or single sign-on")
	case a.HasPassword:
		return v.T("Password")
	case a.Issuer != "":
		return v.T("Single sign-on")
	}
	return v.T("Not chosen yet")
}

func memberships(v *ui.View, a *accounts.Account) g.Node {
	if len(a.Workspaces) == 0 {
		return Span(Class("muted"), v.Say("None yet"))
	}
	return g.Map(a.Workspaces, func(m accounts.Membership) g.Node {
		return Div(g.Text(m.Workspace), g.Map(m.Roles, func(role string) g.Node { return Span(Class("muted"), g.Text(" · "+v.Word(role))) }))
	})
}

func sessionCard(v *ui.View, sessions []accounts.Session) g.Node {
	slices.Reverse(sessions)
	return ui.CardWith(v.T("Where you are signed in"),
		g.If(len(sessions) > 1, ui.Form(v, account.EndOtherSessions, nil, ui.Done(v.T("Your other sessions have ended.")), Button(Type("submit"), v.Say("Sign out everywhere else")))),
		ui.Table([]string{v.T("Browser"), v.T("IP address"), v.T("Signed in at"), v.T("Last used"), ""}, g.Map(sessions, func(s accounts.Session) g.Node {
			last := ui.Badge(ui.Good, v.T("This browser"))
			if !s.Current {
				last = ui.Form(v, account.EndSession, &account.ByID{ID: s.ID}, Button(Type("submit"), Class("quiet"), v.Say("Sign out")))
			}
			return Tr(ui.Cell(cmp.Or(s.Browser, v.T("Unknown"))), ui.Cell(s.Address), Td(ui.Moment(s.Created)), Td(ui.Moment(s.Used)), ui.Figure(last))
		})))
}
