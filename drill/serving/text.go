//go:build integration

package serving

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Each of these would leave the word planted where it does not belong. Markup has no slash, so that it can name a file.
const (
	markup  = `"'><img src=x planted onerror=alert(1)>`
	closers = `</textarea></title></script><script planted>alert(1)</script>`
	formula = `=1+planted("x")`
	newLine = "\r\nPlanted: yes"
)

// places are those in which markup is put, after their names. Some page must show each.
var places = []string{"cell", "heading", "file", "plan", "partition", "note", "view", "about"}

func (o *office) plant() error {
	var shop bytes.Buffer
	if err := csv.NewWriter(&shop).WriteAll([][]string{
		{"ref", "total", "heading" + markup, formula}, {"cell" + markup + closers, "1.00", formula, newLine}, {formula, "2.00", "cell" + markup, "@planted"},
		{"both" + markup, "3.00", closers, "+planted"}, {"differs" + markup, "4.00", "javascript:planted", "-planted"},
	}); err != nil {
		return err
	}
	at, name := "reconciliations/file"+markup+"/", "plan"+markup
	plan := fmt.Sprintf(`name: %q
description: %q
sides:
  shop: {from: %q, fields: {ref: text, total: decimal(2)}, show: [%q, %q], amount: total}
  bank: {from: bank.csv, fields: {ref: text, total: decimal(2)}, amount: total}
match:
  - {name: %q, where: [shop.ref = bank.ref, shop.total = bank.total]}
`, name, closers, "file"+markup+".csv", "heading"+markup, formula, "pass"+markup)
	quoted := strings.ReplaceAll(markup, `"`, `""`)
	bank := fmt.Sprintf("ref,total\n\"both%s\",3.00\n\"differs%[1]s\",5.00\n", quoted)
	if err := o.upload(at+"plan.yaml", plan, at+"file"+markup+".csv", shop.String(), at+"bank.csv", bank); err != nil {
		return err
	}
	if _, err := o.finish("operator", "POST /runs", object{"path": at + "plan.yaml", "date": lastDate, "partition": "partition" + markup, "matched": true}); err != nil {
		return err
	}
	note, theirs := "note"+markup+closers, object{"plan": name}
	return inTurn(
		o.step("operator", "POST /breaks/comment", object{"filter": theirs, "note": formula + newLine}),
		o.step("operator", "POST /breaks/write-off", object{"filter": object{"plan": name, "max_amount": "1"}, "note": note}),
		o.step("operator", "PUT /break-views/shared", object{"name": "view" + markup, "filter": theirs}),
		func() error { return o.release("marked", "about"+markup+closers, note) },
	)
}

// reader follows the links of the console, and keeps what it finds wrong.
type reader struct {
	*office
	queue            []string
	seen             map[string]bool
	alike            map[string]int
	showing          map[string]int // pages, by place
	pages, downloads int
	defused          int // cells that would have been formulas
	err              error
}

var numbers = regexp.MustCompile(`/\d[\w-]*`)

// add takes only a few links of each shape, since calendars and filters have no end.
func (r *reader) add(from *url.URL, link string) {
	to, err := from.Parse(link)
	if err != nil || to.Host != "" || !strings.HasPrefix(to.Path, "/w/default/") && !strings.HasPrefix(to.Path, "/api/v1/workspaces/default/") {
		return
	}
	query, most := to.Query(), 3
	shape := fmt.Sprint(numbers.ReplaceAllString(to.Path, "/N"), slices.Sorted(maps.Keys(query)), query["tab"], query["file"], query["format"], strings.Contains(link, "planted"))
	if len(query) == 0 {
		most = 40
	} else if len(query) > 2 {
		most = 1
	}
	if link = to.RequestURI(); !r.seen[link] && r.alike[shape] < most {
		r.seen[link], r.queue = true, append(r.queue, link)
		r.alike[shape]++
	}
}

func (r *reader) fail(a *answer, format string, args ...any) {
	r.err = errors.Join(r.err, fmt.Errorf("%s: %s", a.asked, fmt.Sprintf(format, args...)))
}

func (r *reader) read(link string) {
	a := r.send("administrator", "GET "+link, nil)
	from, err := url.Parse(link)
	switch media, _, _ := mime.ParseMediaType(a.header.Get("Content-Type")); {
	case err != nil || a.err != nil || a.status >= http.StatusInternalServerError:
		r.err = errors.Join(r.err, err, a.ok())
	case a.header.Get("Planted") != "" || a.header.Get("X-Content-Type-Options") != "nosniff":
		r.fail(a, "its headers are %v", a.header)
	case media == "text/html" && strings.HasPrefix(link, "/w/"):
		r.page(from, a)
	case a.status == http.StatusOK && media != "application/json":
		r.download(from, a)
	}
}

func (r *reader) page(from *url.URL, a *answer) {
	r.pages++
	document, err := html.Parse(bytes.NewReader(a.body))
	if err != nil {
		r.fail(a, "%v", err)
		return
	}
	var words strings.Builder
	for node := range document.Descendants() {
		if node.Type == html.TextNode {
			words.WriteString(node.Data)
		}
		for _, attribute := range node.Attr {
			isLink := attribute.Key == "href" || attribute.Key == "hx-get"
			switch {
			case attribute.Key == "planted" || attribute.Key == "onerror" || isLink && strings.HasPrefix(attribute.Val, "javascript:"):
				r.fail(a, "text became <%s %s=%q>", node.Data, attribute.Key, attribute.Val)
			case isLink:
				r.add(from, attribute.Val)
			}
		}
	}
	for _, place := range places {
		if strings.Contains(words.String(), place+markup) {
			r.showing[place]++
		}
	}
}

func (r *reader) download(from *url.URL, a *answer) {
	r.downloads++
	kind, parameters, err := mime.ParseMediaType(a.header.Get("Content-Disposition"))
	if err != nil || kind != "attachment" || len(parameters) != 1 {
		r.fail(a, "it is sent as %q", a.header.Get("Content-Disposition"))
	}
	if !strings.HasSuffix(parameters["filename"], ".csv") || strings.HasSuffix(from.Path, "/files/content") { // a file comes back as it went
		return
	}
	cells := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(a.body, []byte("\ufeff"))))
	rows, err := cells.ReadAll()
	if err != nil {
		r.fail(a, "%v", err)
	}
	for _, cell := range slices.Concat(rows...) {
		if strings.Contains(cell, "planted") && strings.ContainsAny(cell[:1], "=+-@") {
			r.fail(a, "a spreadsheet would run %q", cell)
		} else if strings.HasPrefix(cell, "'"+formula) {
			r.defused++
		}
	}
}

// fileNames must come back whole in a download's header, or be refused.
func (o *office) fileNames() (err error) {
	for _, name := range []string{markup + ".html", `a"; filename="planted.exe`, "对账 100%.csv", "a" + newLine} {
		stored := o.send("operator", "PUT "+contentOf("names/"+name), closers)
		if strings.Contains(name, newLine) && stored.status == http.StatusUnprocessableEntity {
			continue
		}
		a := o.send("viewer", "GET "+contentOf("names/"+name), nil)
		kind, parameters, _ := mime.ParseMediaType(a.header.Get("Content-Disposition")) // if that fails there is no kind
		if kind != "attachment" || parameters["filename"] != name || a.header.Get("Planted") != "" || strings.Contains(a.header.Get("Content-Type"), "html") {
			err = errors.Join(err, cmp.Or(stored.ok(), fmt.Errorf("%q is sent with %v", name, a.header)))
		}
	}
	return err
}

func (o *office) text() (string, error) {
	if err := o.plant(); err != nil {
		return "", err
	}
	r := &reader{office: o, seen: map[string]bool{}, alike: map[string]int{}, showing: map[string]int{}, err: o.fileNames()}
	for _, start := range []string{"today", "breaks?plan=" + url.QueryEscape("plan"+markup), "breaks?search=" + url.QueryEscape(markup+closers), "runs"} {
		r.add(new(url.URL), "/w/default/"+start)
	}
	for i := 0; i < len(r.queue) && o.ctx.Err() == nil; i++ {
		r.read(r.queue[i])
	}
	var counts []string
	for _, place := range places {
		if counts = append(counts, fmt.Sprint(place, " ", r.showing[place])); r.showing[place] == 0 {
			r.err = errors.Join(r.err, fmt.Errorf("no page shows the text of the %s", place))
		}
	}
	if r.defused == 0 {
		r.err = errors.Join(r.err, errors.New("no export has the formula"))
	}
	return fmt.Sprintf("stayed text in %d pages and %d downloads; pages that show it: %s", r.pages, r.downloads, strings.Join(counts, ", ")), r.err
}
