// Package push serves metrics over HTTP and WebSocket, and has the page that shows them.
//
// Each process keeps a copy of every metric, which it reads from the watch's bus and moves only from one safe
// point to the next. A client has no queue: it has a token for what it holds, and is sent the difference between
// that and the copy whenever it is ready for more. So a slow one gets fewer messages, and delays nobody.
package push

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/watch/board"
)

// Metric is one to serve. Its name is that of its stream.
type Metric struct {
	Name, Job, Select string
	Roles             map[string]Role // by column, in lower case
}

// Role tells a client how to show a column.
type Role string

// The roles.
const (
	Dimension Role = "dimension"
	Total     Role = "total"   // a measure that adds up over groups
	Measure   Role = "measure" // any other
	Key       Role = "key"
)

// limits are those of one process.
type limits struct {
	clients     int
	tableBytes  int // of all metrics' rows
	flightBytes int // of the messages that are being written
	events      int // of all metrics' histories
	// pace is the least time between two wakings of the clients, and idlePace between messages that change no row.
	pace, idlePace time.Duration
	// patience is for a write, a pong, or a copy that is behind a client.
	patience, pingEvery time.Duration
}

// usual are the limits that docs/live-metrics.md states.
var usual = limits{
	clients: 4_000, tableBytes: 32 << 20, flightBytes: 32 << 20, events: 200_000,
	pace: 100 * time.Millisecond, idlePace: 500 * time.Millisecond, patience: 10 * time.Second, pingEvery: 20 * time.Second,
}

// paceEach is added to the pace for each client, so that however many there are, writing to them leaves the rounds their share of the processor.
const paceEach = 200 * time.Microsecond

type hub struct {
	limits
	*board.Board
	life  context.Context
	views []*view
	named map[string]*view

	flights flights
	// seats has a token for each client.
	seats chan struct{}
	// moved is told when a view has. news is closed, and replaced, to wake the clients.
	moved chan struct{}
	news  atomic.Pointer[chan struct{}]
}

// Serve returns what adds the routes of some metrics, for a board.Part.
func Serve(metrics []Metric) func(context.Context, *board.Board, *http.ServeMux) (stop func(), err error) {
	return func(ctx context.Context, b *board.Board, mux *http.ServeMux) (func(), error) {
		return start(ctx, b, mux, metrics, usual).wait, nil
	}
}

type running struct {
	*hub
	work sync.WaitGroup
}

func start(ctx context.Context, b *board.Board, mux *http.ServeMux, metrics []Metric, l limits) *running {
	h := &hub{
		limits: l, Board: b, life: ctx, named: map[string]*view{}, flights: flights{most: l.flightBytes},
		seats: make(chan struct{}, l.clients), moved: make(chan struct{}, 1),
	}
	for _, m := range metrics {
		v := &view{Metric: m, why: starting, history: history{most: l.events / len(metrics)}}
		h.views, h.named[m.Name] = append(h.views, v), v
	}
	h.news.Store(new(make(chan struct{})))
	h.route(mux)
	r := &running{hub: h}
	r.work.Go(func() { h.follow(ctx) })
	r.work.Go(func() { h.wakeClients(ctx) })
	return r
}

// wait is for after the context has ended. The server does not wait for sockets, so it takes every seat.
func (r *running) wait() {
	r.work.Wait()
	for range cap(r.seats) {
		r.seats <- struct{}{}
	}
}

func (h *hub) noteMoved() {
	select {
	case h.moved <- struct{}{}:
	default:
	}
}

func (h *hub) wakeClients(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-h.moved:
		case <-time.After(h.idlePace): // for what a client has put off
		case <-ctx.Done():
		}
		close(*h.news.Swap(new(make(chan struct{}))))
		pause(ctx, h.pace+time.Duration(len(h.seats))*paceEach)
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
