package monitor

import (
	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/feeds"
	"github.com/tieout/tieout/internal/server/routes/live"
	"github.com/tieout/tieout/internal/stream/status"
)

// orders are what an administrator can tell a capture.
func orders(v *ui.View, r *feeds.Report) (buttons, dialogs g.Group) {
	if r.Capture == nil || !v.May(live.Snapshot) {
		return nil, nil
	}
	of := live.OfCapture{Capture: r.Name}
	add := func(id, label string, form func(content ...g.Node) g.Node, about string, fields ...g.Node) {
		buttons = append(buttons, Button(ui.Opens(id), g.Text(label)))
		dialogs = append(dialogs, v.Dialog(id, label, form(Class("stack"), ui.Done(v.T("The capture has the order.")), P(g.Text(about)), g.Group(fields), v.Buttons(ui.Submit(v.T("Give the order"))))))
	}
	place := v.T("A source, or source/database.table")
	add("snapshot", v.T("Snapshot again"), func(content ...g.Node) g.Node {
		return ui.Form(v, live.Snapshot, &live.SnapshotOrder{OfCapture: of}, content...)
	}, v.T("Every row of the table is published again, as a new sink needs. Changes go on meanwhile."),
		ui.Field(v.T("Table"), "", Select(Name("tables[]"), g.Map(r.Capture.Tables, func(t status.Table) g.Node { return ui.Choice(t.Name, t.Name, "") }))))
	add("resync", v.T("Resync a source"), func(content ...g.Node) g.Node {
		return ui.Form(v, live.Resync, &live.ResyncOrder{OfCapture: of}, content...)
	}, v.T("For a source whose log was lost. Its rows are removed and read again, and the single changes since its old position are never published."),
		ui.Field(v.T("Source"), "", Select(Name("source"), Required(), ui.Choice("", "", ""), g.Map(r.Capture.Sources, func(s status.Source) g.Node { return ui.Choice(s.Name, s.Name, "") }))))
	add("move", v.T("Move rows"), func(content ...g.Node) g.Node {
		return ui.Form(v, live.Move, &live.MoveOrder{OfCapture: of}, content...)
	}, v.T("Begin before any row is copied, switch while nothing writes to the rows, and finish once they are deleted at the origin."),
		ui.Field(v.T("Name"), "", Input(Name("name"), Required())),
		ui.Field(v.T("Step"), "", Select(Name("step"), ui.Choice("begin", v.T("Begin the move"), ""), ui.Choice("switch", v.T("Switch to the destination"), ""),
			ui.Choice("finish", v.T("Finish the move"), ""), ui.Choice("cancel", v.T("Cancel the move"), ""))),
		FieldSet(Class("stack"), Data("to-begin", ""), ui.Field(v.T("Where the rows are"), place, Input(Name("from"), Required())),
			ui.Field(v.T("Where they go"), "", Input(Name("to"), Required())), ui.Field(v.T("Only rows where"), "", Input(Name("where"), Placeholder("id % 16 = 15")))))
	add("retire", v.T("Retire a source or shard"), func(content ...g.Node) g.Node {
		return ui.Form(v, live.Retire, &live.RetireOrder{OfCapture: of}, content...)
	}, v.T("What it has committed is published, and then it is captured no more."),
		ui.Field(v.T("Source or shard"), place, Input(Name("place"), Required())),
		ui.Check(v.T("Tell consumers to remove its rows"), Name("clear")), ui.Check(v.T("It cannot be reached: give up what it has not published"), Name("force")))
	return buttons, dialogs
}
