package safepoint

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tieout/tieout/internal/stream/state"
)

// stalls names in the log the source that holds a safe point still.
type stalls struct {
	log      *slog.Logger
	patience time.Duration
	tables   map[string]*stall
}

type stall struct {
	safe  int64
	since time.Time
	named string
}

func (w *stalls) look(points state.Points, now time.Time) {
	for table, p := range points {
		switch s := w.tables[table]; {
		case s == nil || s.safe != p.Safe:
			if s != nil && s.named != "" {
				w.log.Info("the safe point is moving again", "table", table)
			}
			w.tables[table] = &stall{safe: p.Safe, since: now}
		case now.Sub(s.since) > w.patience && s.named != p.HeldBy:
			s.named = p.HeldBy
			w.log.Warn("the safe point is held back", "table", table, "by", p.HeldBy, "cause", cmp.Or(p.Why, "nothing has come from it"))
		}
	}
}
