package ui

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/api"
)

// Operation is an api.Op or an api.Stream.
type Operation[In any] interface {
	api.Endpoint
	URL(workspace string, in *In) string
}

// Form sends its fields to an operation as JSON, and is left out for those who may not use that. In gives the path and the query.
//
// A field's name is its place in the body, as filter.plan, and ends in [] for a list. An empty one is left out, unless it has
// data-keep. A checkbox with no value is true or false, a field of the type number is one, and one with data-json is parsed.
// A problem is shown in the form. After success the page is fetched again, unless Then says otherwise.
func Form[In any](v *View, op Operation[In], in *In, content ...g.Node) g.Node {
	return g.If(v.May(op), h.Form(h.Method("post"), h.Data("api", op.Described().Verb()+" "+op.URL(v.Workspace(), in)), g.Group(content)))
}

// Then is where a Form goes after success. Such as {id} is taken from the answer. With "stay" the form only fires tieout:done, with the answer.
func Then(address string) g.Node { return h.Data("then", address) }

// Done is what a Form says after success.
func Done(message string) g.Node { return h.Data("done", message) }

// Hidden is a field that the person does not fill in.
func Hidden(name, value string) g.Node {
	return h.Input(h.Type("hidden"), h.Name(name), h.Value(value))
}

// Field labels an Input, a Select or a Textarea. The hint may be "".
func Field(label, hint string, control g.Node) g.Node {
	return h.Label(h.Class("field"), h.Span(g.Text(label)), control, g.If(hint != "", h.Small(g.Text(hint))))
}

// Check is a checkbox with its label.
func Check(label string, input ...g.Node) g.Node {
	return h.Label(h.Class("check"), h.Input(h.Type("checkbox"), g.Group(input)), g.Text(label))
}

// Choice is an option of a Select.
func Choice(value, label, chosen string) g.Node {
	return h.Option(h.Value(value), g.If(value == chosen, h.Selected()), g.Text(label))
}

// Submit is a form's main button.
func Submit(label string, more ...g.Node) g.Node {
	return h.Button(h.Type("submit"), h.Class("primary"), g.Group(more), g.Text(label))
}

// Opens makes a Button open the Dialog of an ID.
func Opens(id string) g.Node { return g.Group{h.Type("button"), h.Data("opens", id)} }

// Dialog is hidden until a button Opens it. Whatever cannot be undone asks in one first.
func (v *View) Dialog(id, title string, content ...g.Node) g.Node {
	return h.Dialog(h.ID(id), h.Aria("label", title), h.H2(g.Text(title)), g.Group(content),
		IconButton("x", v.T("Close"), h.Type("button"), h.Data("closes", "")))
}

// Buttons end a form in a Dialog, with one to cancel.
func (v *View) Buttons(buttons ...g.Node) g.Node {
	return h.Div(h.Class("row end"), h.Button(h.Type("button"), h.Data("closes", ""), v.Say("Cancel")), g.Group(buttons))
}

// Editor makes a Textarea an editor of yaml, sql or mysql. It stays the field of its form, and fires input.
func Editor(language string) g.Node { return h.Data("editor", language) }
