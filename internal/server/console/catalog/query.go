package catalog

import (
	"net/http"
	"regexp"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/console/ui"
	"github.com/tieout/tieout/internal/server/routes/tables"
)

const longestForm, longestCell = 1 << 20, 300

func init() { addPage("/tables/query", showQuery) }

var (
	queryAnswer   = ui.Part(Console, ui.Where{Method: http.MethodPost, Path: "/tables/query/answer", Needs: api.Viewer}, showAnswer)
	queryDownload = ui.Part(Console, ui.Where{Method: http.MethodPost, Path: "/tables/query/download", Needs: api.Viewer, Nav: ui.Tables}, downloadAnswer)
)

type queryInput struct {
	Table string `query:"table"`
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// spelt quotes the parts of a name that need it.
func spelt(parts ...string) string {
	for i, part := range parts {
		if !plainName.MatchString(part) {
			parts[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
		}
	}
	return strings.Join(parts, ".")
}

func speltTable(name string) string { return spelt(strings.SplitN(name, ".", 2)...) }

func showQuery(p page, in *queryInput) (g.Node, error) {
	catalog, err := tables.List.Do(p.Call, &tables.ListInput{Site: p.Site, Paging: api.Paging{Limit: 300}})
	if err != nil {
		return nil, err
	}
	insert := func(label, text string) g.Node {
		return Button(Type("button"), Class("quiet"), Data("insert", text), g.Text(label))
	}
	var known g.Group
	for _, t := range catalog.Tables {
		if t.Freshness != nil && tables.InWarehouse(t.Name) {
			known = append(known, Details(g.If(t.Name == in.Table, g.Attr("open")), Summary(g.Text(t.Name)), Div(insert(p.T("Insert its name"), speltTable(t.Name)), g.Map(t.Columns, func(c workspace.Column) g.Node {
				return Div(insert(c.Name, spelt(c.Name)), Small(Class("muted"), g.Text(strings.ToLower(c.Type))))
			}))))
		}
	}
	sql := ""
	if in.Table != "" {
		sql = "select *\nfrom " + speltTable(in.Table)
	}
	return g.Group{p.opening(), Div(Class("overview"),
		Div(Class("stack"),
			ui.Card("", Form(ID("query"), Class("stack"), g.Attr("hx-post", queryAnswer.URL(p.Workspace(), nil)), g.Attr("hx-target", "#answer"), g.Attr("hx-sync", "this:replace"),
				ui.Hidden("environment", p.Environment), Textarea(Name("sql"), ui.Editor("sql"), Aria("label", "SQL"), Rows("8"), g.Text(sql)),
				Div(Class("row"), Button(Type("submit"), Class("primary"), ui.Icon("play"), p.Say("Run the query")), Button(Type("button"), Class("running"), Data("stop", ""), ui.Icon("square"), p.Say("Stop")),
					Span(Class("muted"), Kbd(g.Text("Ctrl")), g.Text(" "), Kbd(g.Text("Enter")))))),
			ui.Card("", Div(ID("answer"), Class("stack"), Aria("live", "polite"),
				ui.Empty("terminal", p.T("Ask the warehouse"), p.T("Write one SELECT in DuckDB's SQL. It runs under your grants, with sensitive columns masked, and can change nothing."))))),
		ui.Card(p.T("Tables"), Div(Class("known"), known, g.If(known == nil, P(Class("muted"), p.Say("No flow has written a table in this environment.")))),
			g.If(catalog.Next != "", A(Href(p.to("/tables", "after", catalog.Next)), p.Say("More tables")))),
	)}, nil
}

func question(v *ui.View) (tables.Question, error) {
	v.Request.Body = http.MaxBytesReader(v.Writer, v.Request.Body, longestForm)
	if err := v.Request.ParseForm(); err != nil {
		return tables.Question{}, api.Refusal(http.StatusBadRequest, v.T("The query is too long, or did not arrive whole."), "")
	}
	return tables.Question{SQL: v.Request.PostFormValue("sql"), Environment: v.Request.PostFormValue("environment")}, nil
}

func showAnswer(v *ui.View, _ *api.None) (g.Node, error) {
	q, err := question(v)
	if err != nil {
		return nil, err
	}
	rows, err := tables.Query.Do(v.Call, &tables.QueryInput{Body: q})
	if err != nil {
		p := v.Explain(err)
		return Div(ui.JSON("faults", append(fault.List{}, p.Errors...)), v.Problem(p)), nil
	}
	download := func(label, format string) g.Node {
		return Button(Type("submit"), Name("format"), Value(format), ui.Icon("download"), g.Text(label))
	}
	return g.Group{Span(Hidden(""), Data("faults", "[]")), answer(v, rows, Form(Class("row"), Method("post"), Action(queryDownload.URL(v.Workspace(), nil)),
		ui.Hidden("sql", q.SQL), ui.Hidden("environment", q.Environment), download(v.T("Download CSV"), "csv"), download(v.T("Download JSON Lines"), "jsonl")))}, nil
}

// downloadAnswer is the export for a plain form, since only that has a browser stream the answer to a POST into a file.
func downloadAnswer(v *ui.View, _ *api.None) (g.Node, error) {
	q, err := question(v)
	if err != nil {
		return nil, err
	} else if !v.May(tables.ExportQuery) {
		return nil, api.Refusal(http.StatusForbidden, v.T("You may not download this."), "")
	}
	return nil, tables.ExportQuery.Serve(v.Call, &tables.ExportQueryInput{Format: tables.Format{Format: v.Request.PostFormValue("format")}, Body: q})
}

var numberType = regexp.MustCompile(`^(DECIMAL\(.*\)|FLOAT|DOUBLE|U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?)$`)

func answer(v *ui.View, page *tables.Page, buttons ...g.Node) g.Node {
	var names []string
	figures := map[int]bool{}
	for i, c := range page.Columns {
		names, figures[i] = append(names, c.Name), numberType.MatchString(c.Type)
	}
	count := v.N(int64(len(page.Rows)), "%s row", "%s rows")
	if page.More {
		count = v.T("The first %d rows. A download has them all.", len(page.Rows))
	}
	return g.Group{
		g.If(page.Masked != nil, ui.Notice(ui.Plain, v.Say("Masked for you, also in filters and joins: %s", strings.Join(page.Masked, ", ")))),
		values(v, names, figures, page.Rows), Div(Class("row apart"), Span(Class("muted"), g.Text(count)), Div(Class("row"), g.Group(buttons))),
	}
}

// values shows rows as they are stored, so numbers are not grouped.
func values(v *ui.View, names []string, figures map[int]bool, rows [][]*string) g.Node {
	headings := make([]string, len(names))
	for i, name := range names {
		if headings[i] = " " + name; figures[i] {
			headings[i] = ">" + name
		}
	}
	return Div(Class("values"), ui.Table(headings, g.Map(rows, func(row []*string) g.Node {
		var cells g.Group
		for i, value := range row {
			content := I(Class("muted"), v.Say("null"))
			if value != nil {
				content = g.Text(fault.Shorten(*value, longestCell))
			}
			cells = append(cells, Td(g.If(figures[i], Class("figure")), content))
		}
		return Tr(cells)
	})))
}
