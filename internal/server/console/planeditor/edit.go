package planeditor

import (
	"cmp"
	"net/http"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/recon/preview"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/files"
	"github.com/tieout/tieout/internal/server/routes/plans"
)

// The editor's only state is the plan's text, which the browser holds. Forms are drawn from it, and change it by edits.
var formsPart = ui.Part(Console, at(http.MethodPost, "/edit/forms", api.Developer), showForms)

func init() { ui.Page(Console, at("", "/edit", api.Viewer), showEditor) }

type editorInput struct {
	Path string `query:"path"`
}

func showEditor(v *ui.View, in *editorInput) (g.Node, error) {
	saved, err := files.ReadText.Do(v.Call, &files.Place{Path: in.Path})
	if err != nil {
		return nil, err
	}
	s, err := newSheet(v, saved.Path, saved.Text)
	if err != nil {
		return nil, err
	}
	v.Title = cmp.Or(s.root.Get("name").String(), saved.Path)
	w, mayEdit, run := v.Workspace(), v.May(plans.Edit), v.Link("/reconciliations/run", "path", saved.Path)
	buttons := g.Group{ui.Badge(ui.Plain, v.T("Read only")), g.If(v.Has(api.Operator), A(Class("button primary"), Href(run), ui.Icon("play"), v.Say("Run a day")))}
	if mayEdit {
		buttons = g.Group{
			Span(ID("unsaved"), Class("badge warn"), g.Attr("hidden"), v.Say("Not saved")),
			Button(ID("undo"), Disabled(), ui.Icon("undo-2"), v.Say("Undo")),
			Button(ID("save"), Title("Ctrl+S"), ui.Icon("save"), v.Say("Save")),
			Button(ID("save-and-run"), Class("primary"), Data("then", run), ui.Icon("play"), v.Say("Save and run")),
		}
	}
	return g.Group{
		back(v), v.Heading(saved.Path, buttons),
		Div(ID("plan-editor"), g.If(!mayEdit, Data("read-only", "")), Data("path", saved.Path), Data("digest", saved.Digest), asJSON("text", saved.Text),
			Data("forms", formsPart.URL(w, nil)), Data("preview", previewPart.URL(w, nil)), Data("save", files.SaveText.URL(w, nil)), Data("saved", v.T("The plan is saved.")),
			Div(Class("stack"),
				tabs("step", v.T("Parts of the plan"), "sides", v.T("Files and fields"), "rules", v.T("Cleaning"), "passes", v.T("Matching"), "settings", v.T("Settings"), "yaml", "YAML"),
				FieldSet(ID("forms"), g.If(!mayEdit, Disabled()), s.forms()),
				panel("step", "yaml", Textarea(ID("yaml"), ui.Editor("yaml"), Aria("label", "YAML"), g.If(!mayEdit, ReadOnly()), g.Text("\n"+saved.Text)))),
			g.If(mayEdit, Section(ID("preview"), Class("card"), Aria("label", v.T("Preview")),
				Header(H2(v.Say("Preview"), Span(Class("spinner"), ui.Icon("loader-circle"))),
					Select(ID("sample"), Aria("label", v.T("Size of the sample")), g.Map([]int64{preview.UsualRows, 10_000, preview.MostRows}, func(rows int64) g.Node {
						return Option(asJSON("rows", rows), g.Text(v.N(rows, "Up to %s row", "Up to %s rows")))
					}))),
				Div(ID("preview-values"), Class("row values")), Div(ID("preview-faults"), Class("stack"), Role("status")), Div(ID("preview-body"), Class("stack"))))),
		v.Dialog("conflict", v.T("Someone else has changed this plan"), Div(Class("stack"),
			P(v.Say("It was saved after you opened it. You can take their version and lose your changes, or save yours over theirs.")),
			v.Buttons(Button(ID("take-theirs"), v.Say("Take theirs")), Button(ID("keep-mine"), Class("danger"), v.Say("Save mine over it"))))),
	}, nil
}

// tabs take names and labels in turn. The script shows the panel of the one that is chosen.
func tabs(set, label string, pairs ...string) g.Node {
	var buttons g.Group
	for i := 0; i < len(pairs); i += 2 {
		buttons = append(buttons, Button(Type("button"), Role("tab"), Data("tab", pairs[i]), g.Text(pairs[i+1])))
	}
	return Div(Class("tabs"), Role("tablist"), Data("set", set), Aria("label", label), buttons)
}

func panel(set, name string, content ...g.Node) g.Node {
	return Div(Class("stack"), Role("tabpanel"), TabIndex("-1"), Data("set", set), Data("panel", name), g.Attr("hidden"), g.Group(content))
}

type formsInput struct {
	Body struct {
		Path    string   `json:"path"`
		Text    string   `json:"text"`
		Changes []change `json:"changes" maxItems:"50"`
	}
}

// showForms makes some changes to a text, and gives the new text with its forms.
func showForms(v *ui.View, in *formsInput) (g.Node, error) {
	s, err := newSheet(v, in.Body.Path, in.Body.Text)
	for i := 0; err == nil && i < len(in.Body.Changes); i++ {
		s, err = s.after(in.Body.Changes[i])
	}
	if err != nil {
		return nil, err
	}
	return Div(asJSON("text", s.text), g.If(s.focus != nil, Data("focus", s.focus.String())), s.forms()), nil
}
