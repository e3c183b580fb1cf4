package floweditor

import (
	"cmp"
	"slices"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/flowruns"
	"github.com/tieout/tieout/internal/server/routes/flows"
)

func init() {
	ui.Page(Console, ui.Where{Path: "/flows/{flow}", Needs: api.Viewer, Nav: ui.Flows}, showFlow)
}

// mostShown is how many versions and releases the page has, until all are asked for.
const mostShown = 12

type flowInput struct {
	flows.Named
	All string `query:"all"`
}

func showFlow(v *ui.View, in *flowInput) (g.Node, error) {
	f, err := flows.Get.Do(v.Call, &in.Named)
	if err != nil {
		return nil, err
	}
	v.Title = f.Flow
	back, edit := ui.Back(v.Link("/flows"), v.T("Flows")), editButton(v, f)
	if f.Latest == 0 {
		return g.Group{back, v.Heading("", discardButton(v, f)), discardDialog(v, f), ui.Card("", ui.Empty("workflow", v.T("Not tried yet"),
			v.T("This flow has only its working copy. Its first trial stores version 1, which can then be reviewed and released."), edit))}, nil
	}
	history, err := flows.Versions.Do(v.Call, &in.Named)
	if err != nil {
		return nil, err
	}
	shown, err := flows.GetVersion.Do(v.Call, &flows.Numbered{Flow: f.Flow, Version: cmp.Or(f.Production, f.Latest)})
	if err != nil {
		return nil, err
	}
	most := mostShown
	if in.All != "" {
		most = len(history.Versions) + len(history.Releases)
	}
	buttons, dialogs := productionActions(v, f, history, shown)
	return g.Group{
		back, v.Heading(f.About, buttons, discardButton(v, f), edit), dialogs, discardDialog(v, f),
		ui.Tabs(ui.Tab{Label: v.T("Overview"), To: flowLink(v, f.Flow), Current: true}, ui.Tab{Label: v.T("Runs"), To: v.Link("/flow-runs", "flow", f.Flow)},
			ui.Tab{Label: v.T("Trials"), To: v.Link("/flow-runs", "flow", f.Flow, "environment", string(task.Development))}),
		nextStep(v, f, history),
		ui.Card("", Div(Class("columns"),
			ui.Facts(ui.Fact(v.T("In production"), inProduction(v, f)), ui.Fact(v.T("Last runs"), lastRuns(v, f.Runs)), g.If(f.Owner != "", ui.Fact(v.T("Owner"), g.Text(f.Owner)))),
			ui.Facts(ui.Fact(v.T("Schedule"), timing(v, f.Timing)), g.Iff(f.Next != nil && !isPaused(f), func() g.Node { return ui.Fact(v.T("Next run"), nextSlot(v, f)) }),
				g.If(len(shown.Outline.Partitions) > 0, ui.Fact(v.T("Partitions"), g.Text(few(shown.Outline.Partitions))))))),
		tasksCard(v, &shown.Version), versionsCard(v, history, most), g.If(len(history.Releases) > 0, releasesCard(v, history, most)),
	}, nil
}

func editButton(v *ui.View, f *flows.Summary) g.Node {
	switch {
	case !v.May(flows.Edit):
		return nil
	case f.WorkingCopy:
		return A(Class("button primary"), Href(editLink(v, f.Flow)), ui.Icon("pencil"), v.Say("Edit"))
	}
	return ui.Form(v, flows.Copy, &flows.CopyInput{Named: flows.Named{Flow: f.Flow}}, ui.Then(editLink(v, f.Flow)), ui.Submit(v.T("Edit"), ui.Icon("pencil")))
}

func discardButton(v *ui.View, f *flows.Summary) g.Node {
	return g.If(f.WorkingCopy && v.May(flows.DeleteWorkingCopy), ui.IconButton("trash-2", v.T("Discard the working copy"), ui.Opens("discard")))
}

func discardDialog(v *ui.View, f *flows.Summary) g.Node {
	return v.Dialog("discard", v.T("Discard the working copy"), ui.Form(v, flows.DeleteWorkingCopy, &flows.Named{Flow: f.Flow}, ui.Then(v.Link("/flows")), ui.Done(v.T("The working copy is discarded.")),
		P(v.Say("Changes that have not been tried are lost, whoever made them. Versions and production stay as they are.")),
		v.Buttons(Button(Type("submit"), Class("danger"), v.Say("Discard")))))
}

// nextStep points to a version that waits for someone.
func nextStep(v *ui.View, f *flows.Summary, h *release.History) g.Node {
	if len(h.Submissions) == 0 {
		return nil
	}
	last := h.Submissions[len(h.Submissions)-1]
	open := g.Group{g.Text(" "), A(Href(versionLink(v, f.Flow, last.Version)), v.Say("Open it"))}
	switch {
	case last.State == release.Pending:
		return ui.Notice(ui.Warn, v.Say("Version %d, from %s, waits for its review.", last.Version, last.Submitter), open)
	case last.State == release.Approved && !wasReleased(h, last.Version):
		return ui.Notice(ui.Info, v.Say("Version %d is approved, and can be released.", last.Version), open)
	}
	return nil
}

func wasReleased(h *release.History, number int64) bool {
	return slices.ContainsFunc(h.Releases, func(m release.Move) bool { return m.Version == number })
}

func productionActions(v *ui.View, f *flows.Summary, h *release.History, live *flows.Stored) (buttons, dialogs g.Group) {
	if f.Production == 0 || !v.Has(api.Operator|api.Approver) {
		return nil, nil
	}
	named := flows.Named{Flow: f.Flow}
	add := func(id, icon, label string, form g.Node) {
		buttons, dialogs = append(buttons, Button(ui.Opens(id), ui.Icon(icon), g.Text(label))), append(dialogs, v.Dialog(id, label, form))
	}
	if v.Has(api.Operator) {
		add("run", "play", v.T("Run now"), ui.Form(v, flowruns.Trigger, nil, ui.Then(v.Link("/flow-runs")+"/{run}"), ui.Hidden("flow", f.Flow),
			runFields(v, live.Outline.Params, live.Outline.Required), v.Buttons(ui.Submit(v.T("Run now")))))
		op, icon, label := flowruns.PauseFlow, "pause", v.T("Pause")
		if isPaused(f) {
			op, icon, label = flowruns.ResumeFlow, "play", v.T("Resume")
		}
		buttons = append(buttons, ui.Form(v, op, nil, ui.Hidden("flow", f.Flow), Button(ID("pause"), Type("submit"), ui.Icon(icon), g.Text(label))))
	}
	var earlier []int64
	for _, m := range slices.Backward(h.Releases) {
		if m.Version != 0 && m.Version != f.Production && !slices.Contains(earlier, m.Version) {
			earlier = append(earlier, m.Version)
		}
	}
	if earlier != nil {
		add("rollback", "undo-2", v.T("Roll back"), ui.Form(v, flows.Rollback, &flows.Decision{Named: named}, ui.Done(v.T("Production is rolled back.")), P(rollbackWarning(v)),
			ui.Field(v.T("Go back to"), "", Select(Name("version"), Data("json", ""), g.Map(earlier, func(n int64) g.Node { return versionChoice(v, n, 0) }))),
			noteField(v.T("Note")), v.Buttons(ui.Submit(v.T("Roll back")))))
	}
	add("withdraw", "ban", v.T("Withdraw"), ui.Form(v, flows.Withdraw, &flows.WithdrawInput{Named: named}, ui.Done(v.T("The flow is withdrawn.")),
		P(v.Say("It starts no more runs. Its versions, runs and tables stay, and it can be released again.")), noteField(v.T("Note")),
		ui.Check(v.T("Even if other flows read what it writes"), Name("force")), v.Buttons(Button(Type("submit"), Class("danger"), v.Say("Withdraw")))))
	return buttons, dialogs
}

func rollbackWarning(v *ui.View) g.Node {
	return v.Say("A rollback changes no data. Run again the dates that need it.")
}

func newestFirst[T any](all []T, most int) []T {
	last := slices.Clone(all[max(len(all)-most, 0):])
	slices.Reverse(last)
	return last
}

func showAll(v *ui.View, has, most int) g.Node {
	return g.If(has > most, A(Href(v.With("all", "true")), v.Say("Show all")))
}

func versionsCard(v *ui.View, h *release.History, most int) g.Node {
	notes := map[int64]string{}
	for _, s := range h.Submissions {
		notes[s.Version] = s.Note
	}
	return ui.CardWith(v.T("Versions"), showAll(v, len(h.Versions), most), ui.Table([]string{v.T("Version"), v.T("Stored"), v.T("By"), v.T("Standing"), v.T("Note")},
		g.Map(newestFirst(h.Versions, most), func(s release.Standing) g.Node {
			return Tr(Td(versionAnchor(v, h.Flow, s.Version)), Td(ui.Moment(s.Made)), ui.Cell(s.Author), Td(standing(v, s)), Td(Div(Class("clip"), Title(notes[s.Version]), g.Text(notes[s.Version]))))
		})))
}

func standing(v *ui.View, s release.Standing) g.Node {
	review := reviewState(v, s.Review)
	if review == nil && s.Tried {
		review = ui.Badge(ui.Plain, v.T("Trial passed"))
	} else if review == nil {
		review = ui.Badge(ui.Plain, v.T("No trial has passed"))
	}
	return Span(Class("row"), review, g.If(slices.Contains(s.InEffect, task.Production), ui.Badge(ui.Info, v.T("In production"))))
}

func releasesCard(v *ui.View, h *release.History, most int) g.Node {
	done := map[release.Action]string{release.Released: v.T("Released"), release.RolledBack: v.T("Rolled back to"), release.Withdrawn: v.T("Taken out of production")}
	return ui.CardWith(v.T("Releases"), showAll(v, len(h.Releases), most), ui.Table([]string{v.T("When"), v.T("Action"), v.T("Version"), v.T("By"), v.T("Note")},
		g.Map(newestFirst(h.Releases, most), func(m release.Move) g.Node {
			return Tr(Td(ui.Moment(m.At)), ui.Cell(done[m.Action]), Td(versionAnchor(v, h.Flow, cmp.Or(m.Version, m.Replaced))), ui.Cell(m.Actor), Td(Class("lines"), g.Text(m.Note)))
		})))
}
