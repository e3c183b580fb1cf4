package signin

import (
	"errors"
	"net/http"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/account"
)

// entrance is a page for someone who has not signed in, with the poster beside it.
func entrance(v *ui.View, about string, content ...g.Node) g.Node {
	return g.Group{
		Div(Class("entrance stack"), Header(H1(g.Text(v.Title)), g.If(about != "", P(Class("muted"), g.Text(about)))), g.Group(content)),
		poster(v),
	}
}

// poster draws a small reconciliation.
func poster(v *ui.View) g.Node {
	side := func(reference, amount string) g.Node { return Div(Span(g.Text(reference)), ui.Money(amount, "")) }
	pair := func(class, icon, reference, ours, theirs string) g.Node {
		return Div(Class("pair "+class), side(reference, ours), I(ui.Icon(icon)), side(reference, theirs))
	}
	return Aside(Class("poster"),
		Div(Class("specimen"), Aria("hidden", "true"),
			Div(Class("pair sides"), Div(v.Say("Your ledger")), Span(), Div(v.Say("The bank"))),
			pair("", "check", "INV-2041", "12480.00", "12480.00"),
			pair("", "check", "INV-2042", "3150.75", "3150.75"),
			pair("apart", "flag", "INV-2043", "9800.00", "9785.00"),
			pair("", "check", "INV-2044", "640.20", "640.20"),
			Div(Class("pair sum"), Div(v.Say("Explained: a bank fee"), ui.Money("15.00", "")), Span(), Div(v.Say("Unexplained"), ui.Money("0.00", ""))),
		),
		H2(v.Say("Every record, accounted for.")),
		P(v.Say("Tieout proves that two sets of books agree, and says exactly where they do not.")),
	)
}

// instead gives a form its own words for a refusal of some status.
func instead(status int, words string) g.Node { return Data("refused"+strconv.Itoa(status), words) }

func whenLimited(v *ui.View) g.Node {
	return instead(http.StatusTooManyRequests, v.T("There have been too many attempts. Wait a minute, and try again."))
}

func nameInput(more ...g.Node) g.Node {
	return Input(Name("name"), Required(), g.Attr("autocapitalize", "none"), g.Attr("spellcheck", "false"), g.Group(more))
}

func currentPassword(name string) g.Node {
	return Input(Type("password"), Name(name), Required(), AutoComplete("current-password"))
}

func newPassword(v *ui.View, label string) g.Node {
	return g.Group{
		ui.Field(label, v.T("At least %d characters. A few unrelated words make a good one.", accounts.ShortestPassword),
			Input(Type("password"), Name("password"), Required(), MinLength(strconv.Itoa(accounts.ShortestPassword)), AutoComplete("new-password"))),
		ui.Field(v.T("The same again"), "", Input(Type("password"), Required(), AutoComplete("new-password"), Data("repeats", v.T("The two passwords differ.")))),
	}
}

func whenGuessable(v *ui.View) g.Node {
	return instead(http.StatusUnprocessableEntity, v.T("Choose another password: one of up to %d characters that is more than your name, a common word, or keys in a row.", accounts.LongestPassword))
}

// leaves makes a form follow the url of its answer.
func leaves() g.Node { return g.Group{ui.Then("stay"), Data("leaves", "")} }

func viaProvider(v *ui.View, name string, fields ...g.Node) g.Node {
	return g.If(name != "", g.Group{
		ui.Form(v, account.Depart, nil, Class("stack"), leaves(), g.Group(fields), Button(Type("submit"), ui.Icon("shield-check"), v.Say("Continue with %s", name))),
		P(Class("or"), v.Say("or")),
	})
}

type signInInput struct {
	Next string `query:"next"`
}

func showSignIn(v *ui.View, in *signInInput) (g.Node, error) {
	next := accounts.SafeNext(in.Next)
	if v.Who != nil {
		return v.Redirect(next)
	}
	ways, err := account.Ways.Do(v.Call, nil)
	if err != nil {
		return nil, err
	}
	if ways.AwaitsSetUp {
		v.Title = v.T("Nearly there")
		return entrance(v, v.T("This server has no administrator yet."), whereIsSetUp(v)), nil
	}
	v.Title = v.T("Sign in")
	return entrance(v, v.T("Welcome back."),
		viaProvider(v, ways.Provider, ui.Hidden("next", next)),
		ui.Form(v, account.SignIn, nil, Class("stack"), ui.Then(next), whenLimited(v),
			instead(http.StatusUnauthorized, v.T("The name or the password is wrong.")),
			instead(http.StatusForbidden, v.T("This account is disabled. Ask an administrator of the server.")),
			ui.Field(v.T("Account name"), "", nameInput(AutoComplete("username"), AutoFocus())),
			ui.Field(v.T("Password"), "", currentPassword("password")),
			ui.Submit(v.T("Sign in"))),
		Details(Class("muted"), Summary(v.Say("Forgotten your password?")),
			P(v.Say("Ask an administrator of the server for a reset link. If that is you, run this where the books are:")),
			Pre(g.Text("tieout accounts reset NAME --books DIR"))),
	), nil
}

func whereIsSetUp(v *ui.View) g.Node {
	return ui.Notice(ui.Info, v.Say("Open the set-up link that tieout serve printed when it started. If it is lost or has expired, start the server again for a new one."))
}

// arrive is the one page that writes, as the protocol demands. The state in its address keeps other sites from using it.
func arrive(v *ui.View, _ *api.None) (g.Node, error) {
	next, err := v.Accounts.Arrive(v, accounts.Visit{Writer: v.Writer, Request: v.Request})
	if err == nil {
		return v.Redirect(next)
	}
	v.Status, v.Title = http.StatusForbidden, v.T("That did not work")
	why := g.Node(nil)
	for known, words := range map[error]string{
		accounts.ErrTripLost:  v.T("This sign-in took too long, or was begun in another browser. Start again."),
		accounts.ErrProvider:  v.T("The identity provider did not confirm who you are. Try again; the server's log has the reason."),
		accounts.ErrUninvited: v.T("No account here is connected to that identity. Open your invitation, or sign in with your password and connect it on your account's page."),
		accounts.ErrConnected: v.T("That identity is connected to another account."),
		accounts.ErrDisabled:  v.T("This account is disabled. Ask an administrator of the server."),
		fault.ErrMissing:      deadLink(v),
	} {
		if errors.Is(err, known) {
			why = ui.Notice(ui.Bad, Role("alert"), g.Text(words))
		}
	}
	if why == nil {
		why = v.Problem(err)
	}
	return entrance(v, "", why, backToSignIn(v)), nil
}

func backToSignIn(v *ui.View) g.Node {
	return A(Class("button"), Href("/sign-in"), v.Say("Go to sign-in"))
}
