package workbench

import (
	"cmp"
	"io"
	"strconv"

	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
)

// RequestsInput says which requests to list.
type RequestsInput struct {
	State string  `query:"state" doc:"pending, which is the default, approved, rejected, withdrawn, undone, void or all"`
	IDs   []int64 `query:"id,explode" maxItems:"1000" doc:"In place of a page, the request with this number, with all its breaks. May be repeated"`
	api.Paging
}

// RequestPage is some requests, the oldest first.
type RequestPage struct {
	Requests []*breaks.Request `json:"requests"`
	Next     string            `json:"next,omitempty"`
}

// WriteText writes what the command does.
func (p *RequestPage) WriteText(w io.Writer) error {
	next, _ := strconv.ParseInt(p.Next, 10, 64) // 0 if there is none
	return (&breaks.RequestPage{Requests: p.Requests, Next: next}).WriteText(w)
}

// Requests lists matches and write-offs that people have asked for.
var Requests = api.Define(api.Route{
	ID: "list-break-requests", Path: "/break-requests", Area: api.Breaks, Needs: api.Viewer, Summary: "List the matches and write-offs that await approval, or those in a state",
}, func(c *api.Call, in *RequestsInput) (*RequestPage, error) {
	after, err := strconv.ParseInt(cmp.Or(in.After, "0"), 10, 64)
	if err != nil {
		return nil, &fault.Error{Problem: fault.Quote(in.After) + " is not the number of a request", Mend: "give after the next of the page before"}
	}
	l := breaks.RequestListing{IDs: in.IDs, State: in.State, After: after}
	if len(in.IDs) == 0 {
		l.Limit = in.Size()
	}
	found, err := breaks.Requests(c, c.Session, l)
	if err != nil {
		return nil, err
	}
	page := &RequestPage{Requests: append([]*breaks.Request{}, found.Requests...)}
	if found.Next != 0 {
		page.Next = strconv.FormatInt(found.Next, 10)
	}
	return page, nil
})

// RequestInput names a request.
type RequestInput struct {
	ID    int64 `path:"id"`
	Limit int   `query:"limit" minimum:"0" maximum:"1000" doc:"The most of its breaks to give; all by default"`
}

// GetRequest gives one request with its breaks.
var GetRequest = api.Define(api.Route{
	ID: "get-break-request", Path: "/break-requests/{id}", Area: api.Breaks, Needs: api.Viewer, Summary: "Show a request with its breaks",
}, func(c *api.Call, in *RequestInput) (*breaks.Request, error) {
	found, err := breaks.Requests(c, c.Session, breaks.RequestListing{IDs: []int64{in.ID}, Limit: in.Limit})
	if err != nil {
		return nil, err
	}
	return found.Requests[0], nil
})
