package status

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Part serves the status at /status, with 503 unless the watch is healthy.
func Part(*spec.Watch) board.Part {
	return board.Part{Serve: func(_ context.Context, b *board.Board, mux *http.ServeMux) (func(), error) {
		mux.HandleFunc("GET /status", func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), silence)
			defer cancel()
			s, err := Read(ctx, b, time.Now())
			if w.Header().Set("Cache-Control", "no-store"); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			if w.Header().Set("Content-Type", "application/json"); !s.Healthy() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			_ = json.NewEncoder(w).Encode(s) // the caller has gone
		})
		return nil, nil
	}}
}
