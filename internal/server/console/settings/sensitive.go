package settings

import (
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/admin"
)

func init() { ui.Page(Console, at("/sensitive"), showSensitive) }

func markBadge(v *ui.View, as string) g.Node {
	switch as {
	case access.Encrypted:
		return ui.Badge(ui.Info, v.T("Masked and encrypted"))
	case access.Cleared:
		return ui.Badge(ui.Plain, v.T("Needs no mask"))
	}
	return ui.Badge(ui.Warn, v.T("Masked"))
}

// columnFields name a column to admin.Mark.
func columnFields(c access.Column) g.Node {
	if plan, is := strings.CutPrefix(c.Thing, access.PlanPrefix); is {
		return g.Group{ui.Hidden("plan", plan), ui.Hidden("columns[]", c.Name)}
	}
	return ui.Hidden("columns[]", strings.TrimPrefix(c.Thing, access.TablePrefix)+"."+c.Name)
}

func showSensitive(v *ui.View, in *admin.InEnvironment) (g.Node, error) {
	list, err := admin.ListSensitive.Do(v.Call, in)
	if err != nil {
		return nil, err
	}
	var rows g.Group
	for i, m := range list.Marks {
		warning := v.T("Everyone who may read it then sees its values, and those of the columns that are made from it.")
		if m.As == access.Cleared {
			warning = v.T("It is then masked again, if it is made from a sensitive column.")
		}
		rows = append(rows, Tr(Td(thing(v, m.Thing)), Td(Code(g.Text(m.Name))), Td(markBadge(v, m.As)),
			actions(removes(v, "unmark-"+strconv.Itoa(i), v.T("Remove the mark of %s", m.Name), warning, admin.Mark, nil, columnFields(m.Column), ui.Hidden("as", admin.Unmarked)))))
	}
	content := ui.Table([]string{v.T("Table or plan"), v.T("Column"), v.T("Protection"), ""}, rows...)
	if rows == nil {
		content = ui.Empty("lock", v.T("No column is marked"), v.T("Mark phone numbers, card numbers and the like, before or after their first load."))
	}
	return g.Group{
		top(v, "/sensitive", v.T("Without the grant, a person sees **** in these columns and in all that is made from them, and cannot open the workspace's data files."), adds("add", "lock", v.T("Mark a column"))),
		ui.Card("", content), g.If(len(list.Derived) > 0, derived(v, list.Derived)),
		v.Dialog("add", v.T("Mark a column"), ui.Form(v, admin.Mark, nil, ui.Done(v.T("Saved.")),
			ui.Field(v.T("Column"), v.T("With its table, as in ods.customers.phone, or the name of a plan's field"), Input(Name("columns[]"), Required(), AutoComplete("off"))),
			ui.Field(v.T("Plan"), v.T("Only if it is a plan's field"), Input(Name("plan"), AutoComplete("off"))),
			FieldSet(Legend(v.Say("Protection")),
				explained(v.T("Masked"), v.T("Shown as **** to those without the grant."), Type("radio"), Name("as"), Value(access.Masked), Checked()),
				explained(v.T("Masked and encrypted"), v.T("Also stored encrypted. SQL can then copy, join and group it, but not compute with it."), Type("radio"), Name("as"), Value(access.Encrypted)),
				explained(v.T("Needs no mask"), v.T("For one that is made from sensitive values but gives none away, as a count does."), Type("radio"), Name("as"), Value(access.Cleared))),
			v.Buttons(ui.Submit(v.T("Save"))))),
	}, nil
}

func derived(v *ui.View, columns []workspace.Derived) g.Node {
	return ui.Card(v.T("Masked because they are made from those"), ui.Table([]string{v.T("Table or plan"), v.T("Column"), v.T("Made from")}, g.Map(columns, func(d workspace.Derived) g.Node {
		return Tr(Td(thing(v, d.Thing)), Td(Code(g.Text(d.Name))), Td(g.Map(d.From, func(m access.Mark) g.Node { return Div(thing(v, m.Thing+"."+m.Name)) })))
	})))
}
