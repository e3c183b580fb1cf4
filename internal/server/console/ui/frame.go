package ui

import (
	"embed"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
)

//go:embed zh.json assets third_party
var files embed.FS

// Frame is the section of what all pages share.
var Frame = &Section{Name: "ui", Files: files}

// Nav is an entry of the side bar, and the path of its first page.
type Nav string

// The entries. A page under none has no side bar, as when one signs in.
const (
	Today           Nav = "/today"
	Reconciliations Nav = "/reconciliations"
	Breaks          Nav = "/breaks"
	Approvals       Nav = "/approvals"
	Settlements     Nav = "/settlements"
	Flows           Nav = "/flows"
	Tables          Nav = "/tables"
	Live            Nav = "/live"
	Files           Nav = "/files"
	Audit           Nav = "/audit"
	Settings        Nav = "/settings"
	// These are outside any workspace.
	Server  Nav = "/server"
	Account Nav = "/account"
	Demo    Nav = "/demo"
)

// htmxConfig keeps htmx from running text as code and from storing pages, and lets a part show its problem.
const htmxConfig = `{"allowEval":false,"allowScriptTags":false,"includeIndicatorStyles":false,"historyCacheSize":0,"refreshOnHistoryMiss":true,` +
	`"responseHandling":[{"code":"204","swap":false},{"code":"...","swap":true}]}`

func (v *View) frame(content g.Node) (g.Node, error) {
	body := g.Group{h.Main(h.ID("main"), h.Class("alone"), brand(), content, h.Div(h.Class("row center"), v.preferences()))}
	if v.nav != "" && v.Who != nil {
		side, err := v.sideBar()
		if err != nil {
			return nil, err
		}
		body = g.Group{h.Class("framed"), h.A(h.Class("skip"), h.Href("#main"), v.Say("Skip to the page")), side, h.Main(h.ID("main"), h.TabIndex("-1"), content)}
	}
	lang := "en"
	if v.Chinese {
		lang = "zh-CN"
	}
	own := "/assets/" + v.section.Name + "/" + v.section.Name
	return h.Doctype(h.HTML(h.Lang(lang), h.Data("theme", v.preference("theme")),
		h.Head(
			h.Meta(h.Charset("utf-8")), h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(h.Name("htmx-config"), h.Content(htmxConfig)), h.TitleEl(g.Text(v.Title+" · Tieout")),
			h.Link(h.Rel("icon"), h.Href("/assets/ui/mark.svg")),
			g.Map([]string{"base", "frame", "parts", "editor"}, func(name string) g.Node { return styleSheet("/assets/ui/" + name + ".css") }),
			h.Script(h.Type("module"), h.Src("/assets/ui/console.js")),
			g.If(v.section.has(".css"), styleSheet(own+".css")), g.If(v.section.has(".js"), h.Script(h.Type("module"), h.Src(own+".js"))),
		),
		h.Body(body, h.Div(h.ID("toasts"), g.Attr("popover", "manual"), h.Role("status"), h.Data("unreachable", v.T("The server cannot be reached. Try again.")))),
	)), nil
}

func styleSheet(at string) g.Node { return h.Link(h.Rel("stylesheet"), h.Href(at)) }

func (s *Section) has(extension string) bool {
	_, err := fs.Stat(s.Files, "assets/"+s.Name+extension)
	return err == nil
}

func brand() g.Node {
	return h.A(h.Class("brand"), h.Href("/"), h.Img(h.Src("/assets/ui/mark.svg"), h.Alt("")), g.Text("Tieout"))
}

// Usual returns the workspace of the page if the caller is in it, or else the one that they were last in, or their first. It is "" if they have none.
func (v *View) Usual(theirs []string) string {
	for _, name := range []string{v.Workspace(), v.preference("workspace")} {
		if slices.Contains(theirs, strings.TrimSuffix(name, access.DevelopmentSuffix)) {
			return name
		}
	}
	if len(theirs) == 0 {
		return ""
	}
	return theirs[0]
}

func (v *View) sideBar() (g.Node, error) {
	theirs, err := v.Workspaces()
	if err != nil {
		return nil, err
	}
	here := v.Usual(theirs)
	governing := strings.TrimSuffix(here, access.DevelopmentSuffix)
	link := func(to string, nav Nav, icon, label string) g.Node {
		return h.A(h.Href(to), g.If(nav == v.nav, h.Aria("current", "page")), Icon(icon), h.Span(g.Text(label)),
			g.If(nav == Approvals, h.Span(h.ID("to-decide"), g.Attr("hx-get", to+"/count"), g.Attr("hx-trigger", "load, recount"))))
	}
	entry := func(nav Nav, icon, label string) g.Node {
		return link("/w/"+url.PathEscape(governing)+string(nav), nav, icon, label)
	}
	return h.Aside(h.Class("side"), h.Data("workspace", governing), brand(),
		g.If(here != "", g.Group{
			h.Details(h.Class("menu workspaces"), h.Summary(h.Aria("label", v.T("Workspace")+": "+here), Icon("building-2"), h.Span(g.Text(here)), Icon("chevron-down")),
				h.Div(g.Map(theirs, func(name string) g.Node {
					return h.A(h.Href("/w/"+url.PathEscape(name)+string(Today)), g.Text(name))
				}))),
			h.Nav(h.Aria("label", v.T("Workspace")),
				entry(Today, "layout-dashboard", v.T("Today")),
				entry(Reconciliations, "arrow-left-right", v.T("Reconciliations")),
				entry(Breaks, "scale", v.T("Breaks")),
				entry(Approvals, "inbox", v.T("Approvals")),
				entry(Settlements, "banknote", v.T("Settlements")),
				h.H2(v.Say("Data")),
				entry(Flows, "workflow", v.T("Flows")),
				entry(Tables, "database", v.T("Catalogue")),
				entry(Live, "activity", v.T("Live")),
				entry(Files, "folder", v.T("Files")),
				h.H2(v.Say("Governance")),
				entry(Audit, "scroll-text", v.T("Audit log")),
				g.If(v.Has(api.Administrator) || v.Workspace() == accounts.Workspace, entry(Settings, "settings", v.T("Settings"))),
			),
		}),
		h.Nav(h.Class("foot"), h.Aria("label", v.T("Account")),
			g.If(v.Cast != nil, link(string(Demo), Demo, "users", v.T("Demo guide"))),
			g.If(v.Who.ServerAdministrator, link(string(Server), Server, "server", v.T("Server"))),
			link(string(Account), Account, "user", v.Who.Name),
			h.Div(h.Class("row"), v.preferences(),
				h.Form(h.Data("api", "DELETE "+api.Prefix+"/session"), h.Data("then", "/sign-in"), IconButton("log-out", v.T("Sign out"), h.Type("submit")))),
		),
	), nil
}

func (v *View) preferences() g.Node {
	other, name := "zh", "中文"
	if v.Chinese {
		other, name = "en", "English"
	}
	return g.Group{
		h.Button(h.Type("button"), h.Class("quiet"), h.Data("language", other), h.Lang(other), Icon("languages"), g.Text(name)),
		IconButton("moon", v.T("Light or dark"), h.Type("button"), h.Data("switch-theme", "")),
	}
}
