package settings

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

func init() { ui.Page(Console, at("/connections/edit"), showConnection) }

// connectionInput has the name of one to change, or the kind of a new one.
type connectionInput struct {
	admin.ConnectionInput
	Kind string `query:"kind"`
}

func findConnection(v *ui.View, in *connectionInput) (workspace.Connection, error) {
	for at := (api.Paging{Limit: 1000}); in.Name != ""; {
		page, err := admin.ListConnections.Do(v.Call, &admin.ListConnectionsInput{InEnvironment: in.InEnvironment, Paging: at})
		if err != nil {
			return workspace.Connection{}, err
		}
		if i := slices.IndexFunc(page.Connections, func(c workspace.Connection) bool { return c.Name == in.Name && !c.InFile }); i >= 0 {
			return page.Connections[i], nil
		}
		if at.After = page.Next; page.Next == "" {
			break
		}
	}
	if in.Name != "" || kindNamed(in.Kind).Kind == "" {
		return workspace.Connection{}, api.Refusal(http.StatusNotFound, v.T("There is no such connection."), "")
	}
	return workspace.Connection{Kind: in.Kind}, nil
}

func showConnection(v *ui.View, in *connectionInput) (g.Node, error) {
	e, err := workspace.ParseEnvironment(cmp.Or(in.Environment, environments[0]))
	c, missing := findConnection(v, in)
	if err = cmp.Or(err, missing); err != nil {
		return nil, err
	}
	kind, list := kindNamed(c.Kind), v.Link("/settings/connections", "environment", string(e))
	v.Title = cmp.Or(c.Name, v.T("New connection"))
	name := g.Group{ui.Hidden("name", c.Name)}
	if c.Name == "" {
		name = g.Group{Input(Type("hidden"), Name("new"), Value("true"), Data("json", "")),
			ui.Field(v.T("Name"), v.T("What plans and flows call it, as in bank or shop"), Input(Name("name"), Required(), AutoFocus(), AutoComplete("off")))}
	}
	hint := v.T("As in %s. The server's administrator must have allowed its host.", kind.Example)
	if kind.Kind == "sqlite" {
		hint = v.T("A file among the workspace's, as in %s", kind.Example)
	}
	var first, rest g.Group
	for _, key := range slices.Concat(kind.Settings, kind.Secrets) {
		if field := settingField(v, kind, c, key); slices.Contains(seldomSet, key) {
			rest = append(rest, field)
		} else {
			first = append(first, field)
		}
	}
	isSet := func(key string) bool { return c.Settings[key] != "" || slices.Contains(c.Secrets, key) }
	return g.Group{
		ui.Back(list, v.T("Connections")), v.Heading(kind.Title + " · " + v.Word(string(e))),
		ui.Form(v, admin.SaveConnection, nil, Class("card narrow"), AutoComplete("off"), ui.Then(list), ui.Done(v.T("Saved. Test it to see that it works.")), ui.Hidden("environment", string(e)), name,
			ui.Field(v.T("Address"), hint, Input(Name("url"), Value(c.URL), Placeholder(kind.Example), Required(), g.Attr("spellcheck", "false"))), first,
			g.If(rest != nil, Details(g.If(slices.ContainsFunc(seldomSet, isSet), g.Attr("open")), Summary(v.Say("More settings")), Div(Class("stack"), rest))),
			g.If(len(c.Secrets) > 0, ui.Notice(ui.Info, v.Say("If you change the address or a setting, enter the secrets again. They are sent only where they were meant for."))),
			Div(Class("row end"), A(Class("button"), Href(list), v.Say("Cancel")), ui.Submit(v.T("Save")))),
	}, nil
}

var (
	seldomSet = []string{"timeout", "attempts", "ca_file", "tls", "session_token", "headers", "query", "secret_path", "brokers"}
	manyLines = []string{"ca_file", "private_key", "host_key", "headers", "query"}
	choicesOf = map[string][]string{"tls": {"explicit", "implicit"}, "sasl": {"scram-sha-512", "scram-sha-256", "plain"}}
)

// wording gives a setting's label and hint.
func wording(v *ui.View, key string) [2]string {
	return map[string][2]string{
		"user": {v.T("User")}, "password": {v.T("Password")}, "passphrase": {v.T("The key's passphrase")}, "region": {v.T("Region")},
		"access_key": {v.T("Access key")}, "secret_key": {v.T("Secret key")}, "session_token": {v.T("Session token")}, "token": {v.T("Bearer token")},
		"tls": {"TLS"}, "sasl": {"SASL"},
		"private_key": {v.T("Private key"), v.T("In place of a password. Paste the whole of its file.")},
		"host_key":    {v.T("The server's host key"), v.T("A fingerprint to a line. Without one, a test shows the fingerprint, for you to confirm with the server's owner.")},
		"ca_file":     {v.T("Certificate authorities"), v.T("To trust in place of the usual ones. Paste them in PEM form, or give a path among the workspace's files.")},
		"endpoint":    {v.T("Endpoint"), v.T("Only if it is not Amazon's, as in https://minio.example:9000")},
		"timeout":     {v.T("Longest silence"), v.T("As in 30s or 2m. By default, one minute.")},
		"attempts":    {v.T("Failures in a row before giving up"), v.T("By default, 5.")},
		"brokers":     {v.T("More brokers"), v.T("As in k2.example:9093,k3.example:9093")},
		"headers":     {v.T("Headers"), v.T("One to a line, as in X-Api-Key: abc")},
		"query":       {v.T("Query values"), v.T("One to a line, as in access_token: abc")},
		"secret_path": {v.T("Secret end of the address"), v.T("For a chat's webhook, whose path is its password. It is added to the address.")},
	}[key]
}

func settingField(v *ui.View, kind workspace.ConnectionKind, c workspace.Connection, key string) g.Node {
	words, secret, kept := wording(v, key), slices.Contains(kind.Secrets, key), slices.Contains(c.Secrets, key)
	common := g.Group{Name("settings." + key), g.Attr("spellcheck", "false")}
	if secret {
		common = g.Group{Name("secrets." + key), g.Attr("spellcheck", "false"), AutoComplete("new-password"), g.If(kept, Placeholder(v.T("Stored. Leave empty to keep it.")))}
	}
	control := Input(common, Value(c.Settings[key]), g.If(secret, Type("password")))
	if slices.Contains(manyLines, key) {
		control = Textarea(common, Class("mono"), Rows("3"), g.Text(c.Settings[key]))
	} else if choices := choicesOf[key]; choices != nil {
		control = Select(common, ui.Choice("", v.T("The usual"), c.Settings[key]), g.Map(choices, func(one string) g.Node { return ui.Choice(one, one, strings.ToLower(c.Settings[key])) }))
	}
	return Div(Class("setting"), ui.Field(words[0], words[1], control), g.If(kept, ui.Check(v.T("Remove the stored one"), Name("forget[]"), Value(key))))
}
