// Package guide is the page of tieout demo: the way in, the people whom a visitor can be, and things to try.
package guide

import (
	"embed"
	"net/http"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
)

//go:embed zh.json assets
var files embed.FS

// Console has its page.
var Console = &ui.Section{Name: "guide", Files: files}

func init() {
	ui.Page(Console, ui.Where{Path: accounts.CastPath, Needs: api.Anyone, Nav: ui.Demo}, showGuide)
}

type playInput struct {
	Body struct {
		Name   string `json:"name"`
		Secret string `json:"secret,omitempty" doc:"What follows # in the link, the first time"`
	}
}

var play = api.Define(api.Route{
	ID: "sign-in-to-demo", Method: http.MethodPost, Path: "/demo/session", Area: api.Account, Needs: api.Anyone, Secret: true, MostBytes: 4 << 10,
	Summary: "Sign in as one of the demo's people", About: "Only tieout demo has this, and only for the browser that has opened its link.",
}, func(c *api.Call, in *playInput) (*accounts.Account, error) {
	return c.Accounts.Play(c, accounts.Visit{Writer: c.Writer, Request: c.Request}, c.Cast, in.Body.Secret, in.Body.Name)
})

// Operations are none unless there is a cast.
func Operations(cast *accounts.Cast) []api.Endpoint {
	if cast == nil {
		return nil
	}
	return []api.Endpoint{play}
}

func showGuide(v *ui.View, _ *api.None) (g.Node, error) {
	if v.Cast == nil {
		return v.Redirect("/")
	}
	v.Title = v.T("Demo guide")
	// The script sends this form if the address has a secret.
	way := ui.Form(v, play, nil, Data("way-in", ""), ui.Then("/"), ui.Hidden("name", v.Cast.People[0].Name), ui.Hidden("secret", ""))
	if !v.Cast.Admits(v.Request) {
		return ui.Card("", way, ui.Empty("link", v.T("Welcome to the demo"), v.T("Open the link that tieout demo printed. It works in one browser, and each start prints a new one."))), nil
	}
	return g.Group{
		v.Heading(v.T("Moonbeam Teapots is an invented company. This is a week of its books, and you can change anything.")), way,
		ui.Card(v.T("Be someone else"), P(Class("muted"), v.Say("Nobody can approve their own request. Ask as one person, and decide as another.")), people(v)),
		g.If(v.Who != nil, ui.Card(v.T("Things to try"), suggestions(v))),
		g.If(v.Cast.NoFlows, ui.Notice(ui.Info, v.Say("This demo was made without DuckDB, so it has no flows and no tables."))),
	}, nil
}

func people(v *ui.View) g.Node {
	does := map[string]string{
		"administrator": v.T("Can do everything"),
		"operator":      v.T("Runs plans, works breaks and prepares settlements"),
		"approver":      v.T("Decides on matches, write-offs, settlements and releases"),
		"developer":     v.T("Changes plans and flows"),
		"viewer":        v.T("Only reads, and sees customers' details masked"),
	}
	return Ul(Class("guide"), g.Map(v.Cast.People, func(p accounts.Part) g.Node {
		choice := ui.Form(v, play, nil, ui.Then("/"), ui.Hidden("name", p.Name), Button(Type("submit"), v.Say("Be %s", p.Name)))
		if v.Who != nil && v.Who.Name == p.Name {
			choice = ui.Badge(ui.Good, v.T("This is you"))
		}
		return Li(ui.Icon("user"), Span(Class("grow"), Strong(g.Text(p.Name+" · "+v.Word(p.Role))), Small(Class("muted"), g.Text(does[p.Role]))), choice)
	}))
}

func suggestions(v *ui.View) g.Node {
	try := func(icon, path, title, about string) g.Node {
		return Li(ui.Icon(icon), Span(Class("grow"), A(Href("/w/"+books.DefaultWorkspace+path), g.Text(title)), Small(Class("muted"), g.Text(about))))
	}
	return Ul(Class("guide"),
		try("scale", "/breaks?overdue=true", v.T("Work a break"), v.T("Open one to see its likely counterparts, and ask for a match.")),
		try("inbox", "/approvals", v.T("Give an approval"), v.T("Each request comes with its evidence.")),
		try("upload", "/files?path=samples", v.T("Make a reconciliation"), v.T("Download these two files, and drop them on New reconciliation.")),
		try("activity", "/live", v.T("Watch sales as they happen"), v.T("Now and then a store falls behind, or a charge is wrong.")),
		g.If(!v.Cast.NoFlows, try("workflow", "/flow-runs", v.T("See a bad file stopped"), v.T("One night the courier's file came short, and a quality rule kept it out."))),
	)
}
