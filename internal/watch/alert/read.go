// Package alert tells people of a watch's findings, and of what keeps it from checking.
//
// A message and its id are committed with the read position before it is sent, and it is sent again, unchanged, until it
// is accepted. Each channel has one such message, and counts what comes meanwhile. So a storm is one
// message, and a dead channel takes no more room and delays no other.
package alert

import (
	"context"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/alert/courier"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// name is that of the duty and its writer.
const name = "alerts"

// channel is one entry of alerts. It never changes.
type channel struct {
	*courier.Address
	filter
	every, stalled time.Duration
}

// Read reads the alerts of a watch's file.
func Read(w *spec.Watch) board.Part {
	channels := readChannels(w)
	if channels == nil {
		return board.Part{}
	}
	allowed := allowancesOf(w)
	return board.Part{Duties: []board.Duty{{Name: name, Run: func(ctx context.Context, b *board.Board) error { return run(ctx, b, channels, allowed) }}}}
}

type loader struct {
	*spec.Watch
	m *plan.Mapping
	c *channel
}

func readChannels(w *spec.Watch) (channels []*channel) {
	const week = 7 * 24 * time.Hour
	w.Each("alerts", "ops: {kind: slack, url_env: SLACK_URL}", func(name string, key, value *plan.Node) {
		if !value.IsMapping() { // and is not quoted, since it may be a URL with its secret
			w.Fail(key, "the alert "+name+" must be a mapping", "write it as in {kind: slack, url_env: SLACK_URL}")
			return
		}
		l := loader{Watch: w, c: new(channel)}
		l.m = w.Mapping(value, "the alert "+name, slices.Concat(courier.Keys, []string{"only", "subjects", "cleared", "every", "stalled", "description"})...)
		if l.c.Address = courier.Read(w.Document, l.m, name, w.Place(key)); l.c.Address == nil {
			return
		}
		l.readFilter()
		l.c.every = w.Duration(l.m, "every", 0, week, 30*time.Second)
		l.c.stalled = w.Duration(l.m, "stalled", 100*time.Millisecond, week, time.Minute)
		channels = append(channels, l.c)
	})
	return channels
}
