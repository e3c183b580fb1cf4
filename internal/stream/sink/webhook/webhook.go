// Package webhook posts changes and safe points to a URL, in order, and at least once.
//
// The position is stored after the receiver has taken all before it. So a receiver may
// be sent a change again, with the same id, and is never sent a safe point too early.
package webhook

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

const (
	// mostBytes of changes go in one body, unless a single change has more. That leaves room under nginx's default limit.
	mostBytes = 900 << 10
	// quiet is the least time from any post to one that has only safe points.
	quiet = time.Second
)

type hook struct {
	sink.Options
	endpoint *location.Endpoint
	key      []byte
	bookmark *sink.Bookmark
	delay    *sink.Delay

	room     int // for changes in a body
	body     []byte
	posted   time.Time
	position bus.Position
	safe     map[string]int64 // not yet posted
}

// Open returns the sink. It does not reach the receiver yet.
func Open(_ context.Context, o sink.Options) (sink.Sink, error) {
	h := &hook{Options: o, room: mostBytes, safe: map[string]int64{}}
	c, err := o.Spec.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	if h.key, err = signingKey(o); err != nil {
		return nil, err
	}
	if h.endpoint, err = location.OpenEndpoint(o.Resolver, c, o.Spec.Place); err != nil {
		return nil, err
	}
	h.delay = sink.NewDelay(func(ctx context.Context) error { return h.deliver(ctx, nil) })
	return h, nil
}

func (h *hook) Claim(ctx context.Context) (_ bus.Position, err error) {
	if h.bookmark, err = sink.ClaimBookmark(ctx, h.Bus, h.Spec.Name); err != nil {
		return "", err
	}
	return h.bookmark.Position, nil
}

func (h *hook) Apply(ctx context.Context, b *feed.Batch) error {
	return h.delay.Do(func() error {
		h.position = b.Position
		for table, safe := range b.Safe {
			if safe > h.bookmark.Safe[table] {
				h.safe[table] = safe
			}
		}
		if wait := quiet - time.Since(h.posted); wait > 0 && len(b.Changes) == 0 && len(h.safe) > 0 {
			h.delay.After(wait)
			return nil
		}
		h.delay.Cancel()
		return h.deliver(ctx, b.Changes)
	})
}

// deliver posts changes, with the waiting safe points behind the last, and stores the position.
func (h *hook) deliver(ctx context.Context, changes []change.Change) error {
	for more := len(changes)+len(h.safe) > 0; more; {
		taken := h.fill(changes)
		a, err := h.endpoint.Do(ctx, location.Call{Method: http.MethodPost, Body: h.body, Header: h.sign})
		switch h.posted = time.Now(); {
		case err != nil:
			return err
		case a.OK():
			changes = changes[taken:]
			more = len(changes) > 0
		case a.Status == http.StatusRequestEntityTooLarge && taken > 1:
			h.room = min(h.room, len(h.body)) / 2
		default:
			return h.refused(a, changes)
		}
	}
	h.bookmark.Advance(h.position, h.safe)
	clear(h.safe)
	return h.bookmark.Save(ctx)
}

// fill makes a body of the first changes, and returns how many those are. It is one line, so a receiver can keep it as JSON Lines.
func (h *hook) fill(changes []change.Change) (taken int) {
	body := change.AppendString(append(h.body[:0], `{"capture":`...), h.Capture.Name)
	body = append(change.AppendString(append(body, `,"sink":`...), h.Spec.Name), `,"changes":[`...)
	for ; taken < len(changes); taken++ {
		end := len(body)
		if taken > 0 {
			body = append(body, ',')
		}
		if body = changes[taken].AppendJSON(body); taken > 0 && len(body) > h.room {
			body = body[:end]
			break
		}
	}
	body = append(body, `],"safe":{`...)
	if taken == len(changes) {
		for i, table := range slices.Sorted(maps.Keys(h.safe)) {
			if i > 0 {
				body = append(body, ',')
			}
			body = append(change.AppendTime(append(change.AppendString(body, table), `:"`...), h.safe[table]), '"')
		}
	}
	h.body = append(body, "}}\n"...)
	return taken
}

// refused stops the sink only for what a receiver would not say in passing, as it may say 404 while it is deployed.
func (h *hook) refused(a *location.Answer, changes []change.Change) error {
	problem := fmt.Sprintf("sink %s: %s", h.Spec.Name, a.Words)
	switch {
	case a.Status == http.StatusRequestEntityTooLarge && len(changes) > 0:
		problem, mend := fmt.Sprintf("%s to a body of %d bytes, with the change %s alone", problem, len(h.body), changes[0].AppendID(nil)), "raise the receiver's limit"
		if changes[0].Op == change.Truncate {
			return sink.Stopped(problem, mend)
		}
		return sink.Refused(&changes[0], "", problem, mend)
	case a.Status == http.StatusGone:
		return sink.Stopped(problem, "remove the sink, or give it another url")
	case a.Status/100 == 3:
		return sink.Stopped(problem+", and redirects are not followed", "give the sink the final url")
	}
	return &fault.Error{Place: h.Spec.Place, Problem: problem, Mend: "check the url, the credentials and the secret, and the receiver's log"}
}

func (h *hook) Close() {
	h.delay.Close(time.Second)
	h.bookmark.Close()
	h.endpoint.Close()
}
