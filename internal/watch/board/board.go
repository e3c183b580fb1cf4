// Package board is what the parts of a watch tell one another, through a bus of the watch's own.
//
// Inputs publish their changes there, as a capture's sources do on theirs. Rounds publish outputs, findings and progress.
// The books, alerts, warehouses and pages read them, each from a position of its own. So each may be in any process.
// Every stream has one partition. An output's safe point is always at the end of a whole round, when the table agrees
// with its sources as they stood at one moment.
package board

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/control"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/transport"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Board is safe for concurrent use.
type Board struct {
	Watch    *spec.Watch
	Resolver *connect.Resolver
	Log      *slog.Logger
	Bus      bus.Bus
	View     *state.View
	// Capture is nil if the watch has none. Whoever sets it closes it.
	Capture *control.Control

	committed func()
}

// Open reaches the watch's own bus, and starts nothing.
func Open(ctx context.Context, r *connect.Resolver, w *spec.Watch, log *slog.Logger) (*Board, error) {
	b, err := transport.Open(ctx, r, w.OwnBus())
	if err != nil {
		return nil, err
	}
	return &Board{Watch: w, Resolver: r, Log: log, Bus: b, View: &state.View{Notes: b.Notes()}}, nil
}

// Close is for after all that uses the board has returned.
func (b *Board) Close() { b.Bus.Close() }

// InputStream names the stream of an input's changes. An output's stream has the name of its table.
func InputStream(input string) string { return "_in." + input }

// Duty is work that one process does at a time: the one that has the first partition. It must fence an
// earlier owner itself. It runs until its context ends, and after an error it is run again.
type Duty struct {
	// Name is input/NAME, warehouse/NAME, alerts or books.
	Name string
	Run  func(ctx context.Context, b *Board) error
}

// Part is what one package makes of its keys in the file.
type Part struct {
	Jobs []job.Job
	// Inputs are the schemas of the inputs that it takes in.
	Inputs []*change.Schema
	// Wants are the outputs that it reads from the bus.
	Wants  []string
	Duties []Duty
	// Serve, if it is set, adds routes in every process that listens, behind the token. What it starts ends with the
	// context, and stop waits for that. Listens says that the part is of no use without them.
	Serve   func(ctx context.Context, b *Board, mux *http.ServeMux) (stop func(), err error)
	Listens bool
}
