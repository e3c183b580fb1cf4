package audittrail

import (
	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/auditlog"
)

func init() { ui.Page(Console, ui.Where{Path: "/audit", Needs: api.Viewer, Nav: ui.Audit}, showLog) }

func showLog(v *ui.View, _ *api.None) (g.Node, error) {
	v.Title = v.T("Audit log")
	return g.Group{
		v.Heading("", g.If(v.May(auditlog.Verify), Button(ui.Opens("verify"), ui.Icon("shield-check"), v.Say("Verify")))),
		v.Dialog("verify", v.T("Verify"), ui.Form(v, auditlog.Verify, nil, ui.Done(v.T("The check has ended.")),
			ui.Field(v.T("An earlier head"), "", Input(Name("head"))), v.Buttons(ui.Submit(v.T("Verify"))))),
	}, nil
}
