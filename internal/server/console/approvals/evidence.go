package approvals

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"

	"github.com/tieout/tieout/internal/server/console/breaklist"
	"github.com/tieout/tieout/internal/server/console/floweditor"
	"github.com/tieout/tieout/internal/server/console/settling"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/inbox"
)

// evidence has the section that knows an item show it, with its forms. The item need not be among those listed.
func evidence(v *ui.View, key string, listed []*inbox.Item) g.Node {
	kind, rest, _ := strings.Cut(key, "/")
	number, flow, _ := strings.Cut(rest, "/")
	id, err := strconv.ParseInt(number, 10, 64)
	var title, name string
	var content g.Node
	switch {
	case err != nil || id < 1:
	case kind == "request":
		name = v.T("Request %d", id)
		content, err = breaklist.Evidence(v, id)
	case kind == string(inbox.Settlement):
		name = v.T("Settlement %s", number)
		content, err = settling.Evidence(v, id)
	case kind == string(inbox.Release) && flow != "":
		title, name = v.T("Release %s", flow), v.T("Version %d", id)
		content, err = floweditor.Evidence(v, flow, id)
	}
	if name == "" {
		return ui.Notice(ui.Warn, v.Say("There is no such item."))
	} else if err != nil {
		content = v.Problem(err)
	}
	if at := slices.IndexFunc(listed, func(item *inbox.Item) bool { return item.Key() == key }); at >= 0 {
		_, title, _ = describe(v, listed[at])
	}
	return ui.CardWith(cmp.Or(title, name), g.If(title != "", ui.Badge(ui.Plain, name)), content)
}
