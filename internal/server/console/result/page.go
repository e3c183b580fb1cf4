package result

import (
	"fmt"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/runs"
	"github.com/tieout/tieout/summary"
)

func init() {
	ui.Page(Console, ui.Where{Path: "/runs/{id}", Needs: api.Viewer, Nav: ui.Reconciliations}, showRun)
	ui.Page(Console, ui.Where{Path: "/run", Needs: api.Viewer, Nav: ui.Reconciliations}, showResult)
	part("/run/story", (*page).story)
	part("/run/suggestions", (*page).advice)
	part("/run/changes", (*page).changes)
	part("/run/check", (*page).check)
}

// Choices are what the tabs of a result take.
type Choices struct {
	api.Paging
	Tab    string `query:"tab"`
	Side   string `query:"side"`
	Reason string `query:"reason"`
	Pass   string `query:"pass"`
	// Line is a record of Side, and Other one of the other side.
	Line  string `query:"line"`
	Other string `query:"other"`
	// With is the ID of a run to compare with, or a date of the same plan.
	With string `query:"with"`
	Seal string `query:"seal"`
}

type runInput struct {
	runs.RunInput
	Choices
}

type resultInput struct {
	runs.Which
	Choices
}

// page is one showing of a result.
type page struct {
	*ui.View
	which  runs.Which
	chosen Choices
	r      *runs.Result
	s      *summary.Summary
	run    *runs.Run // nil unless it was started here
}

func newPage(v *ui.View, in *resultInput) (*page, error) {
	r, err := runs.GetResult.Do(v.Call, &in.Which)
	if err != nil {
		return nil, err
	}
	return &page{View: v, which: in.Which, chosen: in.Choices, r: r, s: r.Summary}, nil
}

// part adds one that reads the inputs again, and so is fetched after its page.
func part(path string, show func(*page) (g.Node, error)) {
	ui.Part(Console, ui.Where{Path: path, Needs: api.Viewer}, func(v *ui.View, in *resultInput) (g.Node, error) {
		p, err := newPage(v, in)
		if err != nil {
			return nil, err
		}
		return show(p)
	})
}

func showResult(v *ui.View, in *resultInput) (g.Node, error) {
	if in.Run != 0 {
		return v.Redirect(runLink(v, in.Run))
	}
	p, err := newPage(v, in)
	if err != nil {
		return nil, err
	}
	return p.whole()
}

func showRun(v *ui.View, in *runInput) (g.Node, error) {
	run, err := runs.Get.Do(v.Call, &in.RunInput)
	switch {
	case err != nil:
		return nil, err
	case run.Result == nil:
		return unfinished(v, run), nil
	}
	return (&page{View: v, which: runs.Which{Run: in.ID}, chosen: in.Choices, r: run.Result, s: run.Result.Summary, run: run}).whole()
}

// naming is the part of a query that says which result is meant.
func (p *page) naming() []string {
	w := p.which
	if w.Run != 0 {
		return []string{"run", fmt.Sprint(w.Run)}
	}
	return []string{"plan", w.Plan, "partition", w.Partition, "date", w.Date, "folder", w.Folder}
}

// at returns the address of a tab.
func (p *page) at(tab string, query ...string) string {
	if query = append(query, "tab", tab); p.which.Run != 0 {
		return runLink(p.View, p.which.Run, query...)
	}
	return p.Link("/run", append(p.naming(), query...)...)
}

func (p *page) partAt(path string, query ...string) string {
	return p.Link(path, append(p.naming(), query...)...)
}

// form asks for a tab again, with other choices.
func (p *page) form(tab string, content ...g.Node) g.Node {
	fields := g.Group{Class("row choices"), Method("get"), ui.Hidden("tab", tab)}
	for pair := range slices.Chunk(p.naming(), 2) {
		fields = append(fields, g.If(p.which.Run == 0 && pair[1] != "", ui.Hidden(pair[0], pair[1])))
	}
	return Form(fields, g.Group(content))
}

func (p *page) sides() []string { return []string{p.s.Left, p.s.Right} }

func (p *page) otherThan(side string) string {
	if side == p.s.Left {
		return p.s.Right
	}
	return p.s.Left
}

func (p *page) hasFiles() bool { return len(p.r.Files) > 0 }

func (p *page) isRecorded() bool { return p.r.Books != nil || p.r.Standing != nil }

func titleOf(plan, partition, date string) string {
	return strings.Join(slices.DeleteFunc([]string{plan, partition, date}, func(s string) bool { return s == "" }), " · ")
}

func (p *page) whole() (g.Node, error) {
	p.Title = titleOf(p.s.Name, p.s.Partition, p.s.Date)
	show := p.overview
	var tabs []ui.Tab
	for _, t := range []struct {
		name, label string
		needsFiles  bool
		show        func() (g.Node, error)
	}{
		{"", p.T("Overview"), false, p.overview}, {"breaks", p.T("Breaks"), true, p.breaks}, {"matches", p.T("Matches"), true, p.matches},
		{"story", p.T("Find a record"), true, p.storyTab}, {"suggestions", p.T("Suggested passes"), true, p.adviceTab},
		{"compare", p.T("Compare"), true, p.compareTab}, {"files", p.T("Inputs and files"), false, p.files},
	} {
		if t.needsFiles && !p.hasFiles() {
			continue
		}
		if tabs = append(tabs, ui.Tab{Label: t.label, To: p.at(t.name), Current: t.name == p.chosen.Tab}); t.name == p.chosen.Tab {
			show = t.show
		}
	}
	content, err := show()
	if err != nil {
		content = p.Problem(err)
	}
	return g.Group{
		ui.Back(p.Link("/runs", "plan", p.s.Name, "tab", map[bool]string{true: "books"}[p.run == nil]), p.T("Runs")),
		p.Heading("", editButton(p.View, p.r.Path), again(p.View, p.order()),
			g.If(p.hasFiles(), A(Class("button"), Href(p.download("")), ui.Icon("download"), p.Say("Download all"))),
			g.If(p.isRecorded(), A(Class("button primary"), Href(p.workbench()), p.Say("Work the breaks"), ui.Icon("arrow-right")))),
		p.byline(), ui.Tabs(tabs...),
		g.If(p.r.Masked, ui.Notice(ui.Info, p.Say("Some fields are masked for you, so this shows only counts and totals, and no rows or files."))),
		g.If(!p.r.Masked && !p.hasFiles(), ui.Notice(ui.Info,
			p.Say("The files of this result are not in the workspace: they were written elsewhere, or have since been deleted or replaced. Run the plan here to have them again."))),
		content,
	}, nil
}

func (p *page) workbench() string {
	return p.Link("/breaks", "plan", p.s.Name, "partition", p.s.Partition, "date", p.s.Date)
}

func (p *page) byline() g.Node {
	var who g.Node
	if p.run != nil {
		who = g.Group{Span(p.Say("Run %d", p.run.ID)), Span(g.Text(p.run.Actor))}
	} else if p.r.Standing != nil {
		who = g.Group{Span(p.Say("Version %d", p.r.Standing.Version)), Span(g.Text(p.r.Standing.Actor))}
	}
	return Div(Class("row byline"), g.If(p.isRecorded(), ui.Badge(ui.Good, p.T("In the books"))), g.If(p.run != nil && !p.isRecorded(), ui.Badge(ui.Info, p.T("Trial"))),
		who, Span(ui.Moment(p.s.Run.Started)), Span(p.Say("took %s s", fmt.Sprintf("%.1f", max(p.s.Run.Seconds, 0.1)))))
}

// order is what would run the same again.
func (p *page) order() runs.Order {
	if p.run != nil {
		return p.run.Order
	}
	return runs.Order{Request: runs.Request{Path: p.r.Path, Date: p.s.Date, Set: p.s.Set, Partition: p.s.Partition}, Recorded: p.isRecorded()}
}
