package folders

import (
	"path"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/files"
)

func init() {
	ui.Page(Console, ui.Where{Path: "/files/edit", Needs: api.Viewer, Nav: ui.Files}, showText)
	ui.Page(Console, ui.Where{Path: "/files/new", Needs: files.SaveText.Needs, Nav: ui.Files}, showNewText)
}

// editor starts with a line feed, since a browser drops the first.
func (b browser) editor(name, text string, more ...g.Node) g.Node {
	language := strings.Replace(strings.TrimPrefix(strings.ToLower(path.Ext(name)), "."), "yml", "yaml", 1)
	if language != "yaml" && language != "sql" {
		language = "text"
	}
	return Textarea(Name("text"), Data("keep", ""), ui.Editor(language), Rows("24"), Aria("label", b.T("Text")), g.Group(more), g.Text("\n"+text))
}

func showText(v *ui.View, in *files.Place) (g.Node, error) {
	b, err := newBrowser(v, in.Environment)
	if err != nil {
		return nil, err
	}
	text, err := files.ReadText.Do(v.Call, in)
	if err != nil {
		return nil, err
	}
	entry, err := files.Describe.Do(v.Call, in)
	if err != nil {
		return nil, err
	}
	v.Title = entry.Name
	content, editable := b.editor(entry.Name, text.Text, ReadOnly()), v.May(files.SaveText) && !entry.Sealed
	if editable {
		content = ui.Form(v, files.SaveText, nil, ID("text"), Class("stack"), ui.Then("stay"), ui.Done(v.T("Saved.")),
			ui.Hidden("environment", b.environment), ui.Hidden("path", text.Path), ui.Hidden("digest", text.Digest), Div(Class("field"), b.editor(entry.Name, text.Text)))
	}
	return g.Group{
		ui.Back(b.folderLink(path.Dir(text.Path)), v.T("Files")),
		v.Heading(v.Word(b.environment)+" · "+text.Path,
			A(Class("button"), Href(files.Download.URL(v.Workspace(), in)), ui.Icon("download"), v.Say("Download")),
			g.If(editable, ui.Submit(v.T("Save"), FormAttr("text"), Aria("keyshortcuts", "Control+S")))),
		content,
	}, nil
}

// showNewText takes the folder as its path.
func showNewText(v *ui.View, in *files.Place) (g.Node, error) {
	b, err := newBrowser(v, in.Environment)
	if err != nil {
		return nil, err
	}
	v.Title = v.T("New text")
	return g.Group{
		ui.Back(b.folderLink(in.Path), v.T("Files")),
		v.Heading(v.Word(b.environment), ui.Submit(v.T("Save"), FormAttr("text"), Aria("keyshortcuts", "Control+S"))),
		ui.Form(v, files.SaveText, nil, ID("text"), Class("stack"), ui.Then(b.editLink("")+"&path={path}"), ui.Done(v.T("Saved.")), ui.Hidden("environment", b.environment),
			ui.Field(v.T("Path"), v.T("With its ending, as in terms/merchants.yaml"), Input(Name("path"), Value(asPrefix(in.Path)), Required(), AutoFocus(), Data("caret-last", ""))),
			b.editor(".yaml", "")),
	}, nil
}
