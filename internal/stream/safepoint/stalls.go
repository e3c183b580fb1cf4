package safepoint

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tieout/tieout/internal/fault"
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
	named string // the source that was last said to hold it
}

func (w *stalls) look(points state.Points, now time.Time) {
	for table, p := range points {
		switch s := w.tables[table]; {
		case s == nil:
			w.tables[table] = &stall{safe: p.Safe, since: now}
		case s.safe != p.Safe:
			// A source that is tried again may take a step before it stops again.
			if s.safe, s.since = p.Safe, now; s.named != "" && p.Why == "" {
				s.named = ""
				w.log.Info("the safe point is moving again", "table", table)
			}
		case now.Sub(s.since) > w.patience && s.named != p.HeldBy:
			s.named = p.HeldBy
			w.log.Warn("the safe point is held back", "table", table, "by", p.HeldBy, "cause", fault.Shorten(cmp.Or(p.Why, "no transaction of its has been read to the end lately"), 120))
		}
	}
}
