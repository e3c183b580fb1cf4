package signin

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/account"
)

func showLog(v *ui.View, in *account.LogInput) (g.Node, error) {
	log, err := account.Log.Do(v.Call, in)
	if err != nil {
		return nil, err
	}
	v.Title = v.T("Server")
	deeds := deeds(v)
	content := ui.Table([]string{v.T("When"), v.T("Who"), v.T("What"), v.T("Concerning"), v.T("Details")}, g.Map(log.Entries, func(e books.Entry) g.Node {
		deed, subject := g.Text(cmp.Or(deeds[e.Action], v.Word(strings.ReplaceAll(e.Action, ".", "_")))), g.Text(e.Subject)
		if e.Action == "account.wrong_password" {
			deed = ui.Badge(ui.Warn, deeds[e.Action])
		}
		if strings.HasPrefix(e.Action, "account.") && e.Subject != "" {
			subject = accountLink(e.Subject)
		}
		return Tr(Td(ui.Moment(e.At)), ui.Cell(e.Actor), Td(Class("nowrap"), deed), Td(subject), Td(Div(Class("particulars"), particulars(v, e))))
	}))
	if len(log.Entries) == 0 {
		content = ui.Empty("scroll-text", v.T("Nothing is logged for that name"), v.T("Give an account's whole name."), A(Class("button"), Href("/server/log"), v.Say("Show all")))
	}
	return g.Group{
		v.Heading(v.T("Every sign-in, and every change to accounts and to the server.")), ServerTabs(v),
		search("account", v.T("Account name"), in.Account), ui.Card("", content), v.Pager(in.Paging, log.Next),
	}, nil
}

func deeds(v *ui.View) map[string]string {
	return map[string]string{
		"account.add":            v.T("Added an account"),
		"account.remove":         v.T("Withdrew an invitation"),
		"account.link":           v.T("Made a one-time link"),
		"account.password":       v.T("Set a password"),
		"account.connect":        v.T("Connected single sign-on"),
		"account.sign_in":        v.T("Signed in"),
		"account.sign_out":       v.T("Signed out"),
		"account.wrong_password": v.T("Wrong password"),
		"account.end_sessions":   v.T("Ended sessions"),
		"account.promote":        v.T("Made an administrator"),
		"account.demote":         v.T("Removed an administrator"),
		"account.disable":        v.T("Disabled an account"),
		"account.enable":         v.T("Enabled an account"),
		"account.token.make":     v.T("Made a token"),
		"account.token.revoke":   v.T("Revoked a token"),
		"server.confine":         v.T("Confined workspaces"),
		"server.unconfine":       v.T("Lifted the confinement"),
		"server.host.allow":      v.T("Allowed a host"),
		"server.host.remove":     v.T("Removed a host"),
	}
}

// particulars words whatever an entry's detail has, since other parts of the server log here too.
func particulars(v *ui.View, e books.Entry) g.Node {
	codes := map[string]string{
		"by password": v.T("Password"), "by provider": v.T("Single sign-on"), "by link": v.T("One-time link"), "by enrolment": v.T("Enrolled by the server"),
		"for set-up": v.T("Set up Tieout"), "for invitation": v.T("Invitation"), "for reset": v.T("Reset password"),
		"kind person": v.T("A person"), "kind system": v.T("An outside system"), "server_administrator true": v.T("Server administrator"),
	}
	labels := map[string]string{
		"address": v.T("IP address"), "times": v.T("Attempts"), "sessions": v.T("Sessions"), "label": v.T("What it is for"), "id": "ID",
		"issuer": v.T("Identity provider"), "subject": v.T("Identity"),
	}
	detail := gjson.ParseBytes(e.Detail).Map()
	return g.Map(slices.Sorted(maps.Keys(detail)), func(key string) g.Node {
		var items []string
		for _, item := range detail[key].Array() {
			items = append(items, item.String())
		}
		text := strings.Join(items, ", ")
		value := g.Text(text)
		switch {
		case text == "" || text == "false":
			return nil
		case codes[key+" "+text] != "":
			return Span(g.Text(codes[key+" "+text]))
		case key == "scopes":
			return g.Map(items, func(scope string) g.Node { return scopeBadge(v, scope) })
		case key == "expires":
			value = ui.Moment(text)
		}
		return Span(Span(Class("muted"), g.Text(cmp.Or(labels[key], v.Word(key))+" ")), value)
	})
}
