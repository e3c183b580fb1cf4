package live

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/feeds"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/quarantine"
	"github.com/tieout/tieout/internal/watch/record"
)

const (
	aboutMasks = "It is refused if a field of the watch's plan is masked for the caller."
	// longestOrder bounds the wait for answers, which holds one of the feed's few turns.
	longestOrder = 5 * time.Minute
)

func atDesk[T any](c *api.Call, of OfWatch, work func(context.Context, *quarantine.Desk) (*T, error)) (*T, error) {
	f, err := of.unmasked(c)
	if err != nil {
		return nil, err
	}
	return inTurn(c, f, func(ctx context.Context, l *feeds.Link) (*T, error) {
		desk, err := quarantine.Open(ctx, l.Watch.Board, l.Watch.Parts, c.Who.Name)
		if err != nil {
			return nil, err
		}
		defer desk.Close()
		return work(ctx, desk)
	})
}

// QuarantineQuery picks entries.
type QuarantineQuery struct {
	OfWatch
	api.Paging
	Subject string `query:"subject" doc:"Only those of a job or an input, such as input/bank"`
	All     bool   `query:"all" doc:"Also those that were replayed, discarded or cleared"`
}

// Quarantine is a page of entries, without their messages.
type Quarantine struct {
	Entries []record.Finding `json:"entries"`
	Next    string           `json:"next,omitempty"`
}

// WriteText prints what the command does.
func (q *Quarantine) WriteText(w io.Writer) error {
	entries := q.Entries
	if q.Next != "" {
		entries = append(entries, record.Finding{}) // by which it knows that there are more
	}
	return quarantine.WriteList(w, entries, len(q.Entries))
}

// ListQuarantine is tieout quarantine list.
var ListQuarantine = api.Define(api.Route{
	ID: "list-quarantine", Path: "/live/watch/quarantine", Area: api.Live, Needs: api.Viewer,
	Summary: "List the messages and rows that a watch could not take, the earliest first", About: aboutMasks,
}, func(c *api.Call, in *QuarantineQuery) (*Quarantine, error) {
	return atDesk(c, in.OfWatch, func(ctx context.Context, desk *quarantine.Desk) (*Quarantine, error) {
		filter := record.Filter{Subject: strings.TrimSpace(in.Subject), Ended: in.All, Limit: in.Size() + 1}
		if in.After != "" { // one that is not there would pass for the end
			last, err := desk.Show(ctx, []string{in.After})
			if err != nil {
				return nil, err
			}
			filter.After = last[0].ID
		}
		page := &Quarantine{Entries: []record.Finding{}}
		err := desk.Each(ctx, filter, func(e *record.Entry) error {
			if n := len(page.Entries); n == in.Size() {
				page.Next = page.Entries[n-1].ID
			} else {
				page.Entries = append(page.Entries, e.Finding)
			}
			return nil
		})
		return page, err
	})
})

// EntryQuery names one.
type EntryQuery struct {
	OfWatch
	ID string `query:"id" required:"true" doc:"It may stop once it is unambiguous"`
}

// Entry is all that is known of one.
type Entry struct{ record.Entry }

// WriteText prints what the command does.
func (e *Entry) WriteText(w io.Writer) error { return quarantine.WriteEntry(w, &e.Entry) }

// GetEntry is tieout quarantine show.
var GetEntry = api.Define(api.Route{
	ID: "get-quarantine-entry", Path: "/live/watch/quarantine/entry", Area: api.Live, Needs: api.Viewer,
	Summary: "Show an entry with its reason, evidence and message", About: aboutMasks,
}, func(c *api.Call, in *EntryQuery) (*Entry, error) {
	return atDesk(c, in.OfWatch, func(ctx context.Context, desk *quarantine.Desk) (*Entry, error) {
		found, err := desk.Show(ctx, []string{in.ID})
		if err != nil {
			return nil, err
		}
		return &Entry{*found[0]}, nil
	})
})

// Order is for some entries: give ids, or subject, or all.
type Order struct {
	IDs     []string `json:"ids,omitempty" maxItems:"100000"`
	Subject string   `json:"subject,omitempty" doc:"Every held entry of a job or an input"`
	All     bool     `json:"all,omitempty" doc:"Every entry that is held"`
	Note    string   `json:"note,omitempty" doc:"Why, for the log. A discard needs one"`
	Wait    string   `json:"wait,omitempty" doc:"How long to wait for the watch's answers: 30s by default, and up to 5m"`
}

// ReplayOrder may correct one entry.
type ReplayOrder struct {
	Order
	Text *string `json:"text,omitempty" doc:"A message to take the place of the one that is held"`
	Raw  []byte  `json:"raw,omitempty" doc:"The same in base64, for one that is not UTF-8"`
}

// Replaying is the input of Replay.
type Replaying struct {
	OfWatch
	Body ReplayOrder
}

// Discarding is the input of Discard.
type Discarding struct {
	OfWatch
	Body Order
}

const aboutOrders = "Each entry has an outcome. An order that the watch has not answered in time stands. " + aboutMasks

// Replay is tieout quarantine replay.
var Replay = api.Define(api.Route{
	ID: "replay-quarantine", Method: http.MethodPost, Path: "/live/watch/quarantine/replay", Area: api.Live, Needs: api.Operator, MostBytes: 24 << 20,
	Summary: "Try entries again, or one with a correction", About: aboutOrders,
}, func(c *api.Call, in *Replaying) (*quarantine.Report, error) {
	request := record.Request{Act: job.Replay, With: in.Body.Raw}
	if text := in.Body.Text; text != nil && request.With != nil {
		return nil, &fault.Error{Problem: "there are two corrections", Mend: "give text or raw"}
	} else if text != nil {
		request.With = []byte(*text)
	}
	return in.Body.give(c, in.OfWatch, request)
})

// Discard is tieout quarantine discard.
var Discard = api.Define(api.Route{
	ID: "discard-quarantine", Method: http.MethodPost, Path: "/live/watch/quarantine/discard", Area: api.Live, Needs: api.Operator, MostBytes: 4 << 20,
	Summary: "Give entries up, with a note for the log", About: aboutOrders,
}, func(c *api.Call, in *Discarding) (*quarantine.Report, error) {
	if strings.TrimSpace(in.Body.Note) == "" {
		return nil, &fault.Error{Problem: "discarding needs a reason", Mend: "say why in the note"}
	}
	return in.Body.give(c, in.OfWatch, record.Request{Act: job.Discard})
})

func (o *Order) give(c *api.Call, of OfWatch, request record.Request) (*quarantine.Report, error) {
	chosen := quarantine.Selection{IDs: o.IDs, All: o.All, Subject: strings.TrimSpace(o.Subject)}
	if filtered := chosen.All || chosen.Subject != ""; filtered == (len(o.IDs) > 0) {
		return nil, &fault.Error{Problem: "it is not clear which entries are meant", Mend: "choose some by their ids, or else give a subject or all"}
	}
	wait, err := gate.ParseWait(cmp.Or(o.Wait, "30s"))
	if err != nil {
		return nil, err
	}
	request.Note = o.Note
	return atDesk(c, of, func(ctx context.Context, desk *quarantine.Desk) (*quarantine.Report, error) {
		return desk.Order(ctx, request, chosen, min(wait, longestOrder))
	})
}
