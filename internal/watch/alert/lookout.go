package alert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/status"
)

// lookout times stalls and troubles by this process's monotonic clock, from when it first saw them.
type lookout struct {
	through  int64
	rose     time.Time
	troubled map[string]time.Time
}

func (o *outbox) tell(n notice) {
	o.Pending.notify(n)
	o.changed = true
}

func (d *duty) look(ctx context.Context) error {
	progress, err := board.Progressed.Get(d.View, "")
	if err != nil {
		return err
	}
	troubles, err := board.Duties.All(d.View)
	if err != nil {
		return err
	}
	l, now := &d.lookout, time.Now()
	if progress != nil && progress.Through > l.through {
		l.through, l.rose = progress.Through, now
	}
	since := map[string]time.Time{}
	for duty := range troubles {
		since[duty] = cmp.Or(l.troubled[duty], now)
	}
	l.troubled = since
	for _, o := range d.outboxes {
		if o.wantsKind(trouble) {
			o.noteTroubles(troubles, since, now)
		}
		switch still := now.Sub(l.rose); {
		case o.Stall != nil && l.through > *o.Stall:
			o.Stall = nil
			o.tell(notice{Kind: stalled, State: cleared, Detail: "The safe point is moving again, and has reached " + spell(l.through) + "."})
		case o.Stall == nil && still >= o.stalled && o.wantsKind(stalled):
			s, err := status.Read(ctx, d.Board, now)
			if err != nil {
				return err
			}
			o.Stall = new(l.through)
			o.tell(stallNotice(s, l.through, o.stalled))
		}
	}
	return nil
}

func (o *outbox) noteTroubles(troubles map[string]*board.Trouble, since map[string]time.Time, now time.Time) {
	o.Troubled = slices.DeleteFunc(o.Troubled, func(duty string) bool {
		if troubles[duty] == nil {
			o.tell(notice{trouble, cleared, duty, duty + " is no longer failing."})
		}
		return troubles[duty] == nil
	})
	for _, duty := range slices.Sorted(maps.Keys(troubles)) {
		if now.Sub(since[duty]) >= o.stalled && duty != troubleOf(o.name) && !slices.Contains(o.Troubled, duty) {
			o.Troubled = append(o.Troubled, duty)
			o.tell(notice{trouble, open, duty, fmt.Sprintf("%s has been failing for %v: %s", duty, o.stalled, troubles[duty].Problem)})
		}
	}
}

func spell(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05 MST")
}

func stallNotice(s *status.Status, through int64, still time.Duration) notice {
	const mostNamed = 5
	n := notice{Kind: stalled, State: open}
	parts := []string{fmt.Sprintf("The safe point has stood at %s for %v, so nothing later is checked", spell(through), still)}
	if through == 0 {
		parts[0] = fmt.Sprintf("There has been no safe point for %v, so nothing is checked", still)
	}
	if !s.Running {
		parts = append(parts, "Rounds are publishing no progress")
	}
	slices.SortStableFunc(s.Tables, func(a, b status.Table) int { return a.Safe.Compare(b.Safe) })
	for _, t := range s.Tables[:min(len(s.Tables), mostNamed)] {
		if t.Safe.After(s.Tables[0].Safe) && t.Why == "" {
			continue
		}
		text := "The table " + t.Name + " holds it back"
		if t.HeldBy != "" && t.HeldBy != t.Name {
			text += ", for its source " + t.HeldBy
		}
		n.Subject, parts = cmp.Or(n.Subject, t.Name), append(parts, strings.TrimSuffix(text+": "+t.Why, ": "))
	}
	for _, t := range s.Troubles {
		if t.Work == "rounds" {
			parts = append(parts, "Rounds are failing: "+t.Problem)
		}
	}
	if s.Why != "" && len(s.Tables) == 0 {
		parts = append(parts, "Rounds say that "+s.Why)
	}
	n.Detail = strings.Join(parts, ". ") + "."
	return n
}
