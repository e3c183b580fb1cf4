package runs

import (
	"cmp"
	"strconv"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes/handout"
)

const aboutPages = "They come in file order, and a cell is cut at 2,000 bytes. With a filter a page may be short, or empty, and still have a next."

// MatchesInput picks some matches.
type MatchesInput struct {
	Which
	api.Paging
	Pass string `query:"pass"`
}

// Match is a row of matches.csv.
type Match struct {
	Pass       string `json:"pass"`
	Left       string `json:"left" doc:"The left side's records, with spaces between"`
	Right      string `json:"right"`
	Difference string `json:"difference,omitempty"`
}

// Matches is a page of them.
type Matches struct {
	Matches []Match `json:"matches"`
	Next    string  `json:"next,omitempty"`
}

// ListMatches pages through matches.csv.
var ListMatches = api.Define(api.Route{
	ID: "list-result-matches", Path: "/result/matches", Area: api.Plans, Needs: api.Viewer, Summary: "List a result's matches", About: aboutPages,
}, func(c *api.Call, in *MatchesInput) (*Matches, error) {
	f, err := open(c, in.Which)
	if err != nil {
		return nil, err
	}
	page, next, err := f.page("matches.csv", in.Paging, 0, in.Pass)
	if err != nil {
		return nil, err
	}
	out := &Matches{Matches: []Match{}, Next: next}
	for _, row := range page.Rows {
		out.Matches = append(out.Matches, Match{row[0], row[1], row[2], row[3]})
	}
	return out, nil
})

// BreaksInput picks some breaks.
type BreaksInput struct {
	Which
	api.Paging
	Side   string `query:"side" doc:"The left one by default"`
	Reason string `query:"reason" enum:"ambiguous,counterpart_taken,differs,no_counterpart"`
}

// Break is a row of a side's file of breaks.
type Break struct {
	Lines       string   `json:"lines" doc:"Its records, with spaces between"`
	Reason      string   `json:"reason"`
	Counterpart string   `json:"counterpart,omitempty" doc:"Records of the other side"`
	Detail      string   `json:"detail,omitempty"`
	Values      []string `json:"values" doc:"One for each of the page's fields"`
}

// Breaks is a page of them.
type Breaks struct {
	Side   string   `json:"side"`
	Fields []string `json:"fields"`
	Breaks []Break  `json:"breaks"`
	Next   string   `json:"next,omitempty"`
}

// ListBreaks pages through one side's breaks.
var ListBreaks = api.Define(api.Route{
	ID: "list-result-breaks", Path: "/result/breaks", Area: api.Plans, Needs: api.Viewer, Summary: "List one side's breaks, as the run left them", About: aboutPages,
}, func(c *api.Call, in *BreaksInput) (*Breaks, error) {
	f, err := open(c, in.Which)
	if err != nil {
		return nil, err
	}
	s := f.Summary
	side := cmp.Or(in.Side, s.Left)
	if side != s.Left && side != s.Right {
		return nil, &fault.Error{Problem: "this result has no side " + fault.Quote(side), Mend: "its sides are " + s.Left + " and " + s.Right}
	}
	page, next, err := f.page("breaks-"+side+".csv", in.Paging, 1, in.Reason)
	if err != nil {
		return nil, err
	}
	out := &Breaks{Side: side, Fields: page.Header[ownColumns:], Breaks: []Break{}, Next: next}
	for _, row := range page.Rows {
		out.Breaks = append(out.Breaks, Break{row[0], row[1], row[2], row[3], row[ownColumns:]})
	}
	return out, nil
})

// ownColumns is how many both files have before any fields.
const ownColumns = 4

func (f *found) page(name string, at api.Paging, column int, value string) (page *result.Page, next string, err error) {
	from, err := handout.Number(at)
	if err == nil {
		page, err = result.ReadPage(f.dir, name, ownColumns, result.Paging{From: from, Most: at.Size(), Column: column, Value: value})
	}
	if err == nil && page.Next != 0 {
		next = strconv.FormatInt(page.Next, 10)
	}
	_, err = relative(f, api.None{}, err)
	return page, next, err
}
