package audittrail

import (
	"bytes"
	"encoding/json"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/auditlog"
)

func init() {
	ui.Page(Console, ui.Where{Path: "/audit/{seq}", Needs: api.Viewer, Nav: ui.Audit}, showEntry)
}

// How much of a detail a page shows. An export has it all.
const (
	mostBreaks = 200
	mostBytes  = 32 << 10
)

type entryInput struct {
	Seq string `path:"seq"`
}

func showEntry(v *ui.View, in *entryInput) (g.Node, error) {
	seq, _ := strconv.ParseInt(in.Seq, 10, 64) // there is no entry 0
	e, err := auditlog.Entry.Do(v.Call, &auditlog.EntryInput{Seq: seq})
	if err != nil {
		return nil, err
	}
	w, d := newWording(v), detailOf(e)
	v.Title = w.action(e.Action)
	var stored bytes.Buffer
	if err := json.Indent(&stored, e.Detail, "", "  "); err != nil {
		return nil, err
	}
	ids, gist := d.breakIDs(), w.gist(e, d)
	return g.Group{
		ui.Back(v.Link("/audit"), v.T("Audit log")), v.Heading(v.T("Entry %d", e.Seq)),
		g.If(e.Masked, ui.Notice(ui.Info, v.Say("Part of this entry is masked for you, so its hash does not follow from what is shown."))),
		ui.Card("", ui.Facts(
			ui.Fact(v.T("When"), ui.Moment(e.At)),
			ui.Fact(v.T("Who"), A(Href(v.Link("/audit", "by", e.Actor)), g.Text(e.Actor))),
			g.If(e.Subject != "", ui.Fact(v.T("Subject"), w.subject(e, d))),
			g.If(gist != "", ui.Fact(v.T("In short"), Span(Class("lines"), g.Text(gist)))),
			ui.Fact(v.T("Hash"), Code(g.Text(e.Hash))))),
		g.If(len(ids) > 0, ui.Card(v.N(int64(len(ids)), "%s break", "%s breaks"),
			Div(Class("ids mono"), g.Map(ids[:min(len(ids), mostBreaks)], func(id string) g.Node { return A(Href(v.Link("/breaks/"+id)), g.Text(id)) })),
			g.If(len(ids) > mostBreaks, P(Class("muted"), v.Say("These are the first %s. An export has them all.", figures.Count(mostBreaks)))))),
		ui.Card("", Details(g.If(gist == "", g.Attr("open")), Summary(v.Say("The detail as it is stored")), Pre(TabIndex("0"), g.Text(fault.Shorten(stored.String(), mostBytes))))),
	}, nil
}
