package gate

import (
	"context"
	"net/http"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Read returns the duty that records findings in the books, and the gate's route.
func Read(w *spec.Watch) board.Part {
	return board.Part{
		Duties: []board.Duty{record.Duty(w)},
		Serve: func(_ context.Context, b *board.Board, mux *http.ServeMux) (func(), error) {
			g := New(b)
			mux.Handle("GET "+route, g)
			return g.Close, nil
		},
	}
}
