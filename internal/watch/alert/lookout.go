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
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/status"
)

// lookout times stalls and troubles by this process's monotonic clock, from when it first saw them.
type lookout struct {
	allowances
	// The safe point, what the jobs have checked, and what of that the books have.
	through, checked, recorded gauge
	troubled                   map[string]time.Time
}

// gauge is a time that should keep rising.
type gauge struct {
	at int64
	// fine is when it last moved, or had no need to.
	fine time.Time
}

func (g *gauge) read(at int64, isExcused bool, now time.Time) {
	if (at != g.at || isExcused) && now.After(g.fine) {
		g.fine = now
	}
	g.at = at // restored books catch up from further back
}

func newLookout(a allowances, now time.Time) lookout {
	return lookout{allowances: a, through: gauge{fine: now.Add(a.start)}, checked: gauge{fine: now}, recorded: gauge{fine: now}}
}

func (o *outbox) tell(n notice) {
	o.Pending.notify(n)
	o.changed = true
}

func (d *duty) look(ctx context.Context, now time.Time) error {
	progress, err := board.Progressed.Get(d.View, "")
	if err != nil {
		return err
	}
	books, err := record.Recorded.Get(d.View, "")
	if err != nil {
		return err
	}
	troubles, err := board.Duties.All(d.View)
	if err != nil {
		return err
	}
	l, progress := &d.lookout, cmp.Or(progress, &board.Progress{})
	l.through.read(progress.Through, false, now)
	l.checked.read(progress.Checked, progress.Through-progress.Checked <= l.verdict.Microseconds(), now)
	// Books that fail are told of as a trouble. This is for those that hang.
	recorded := cmp.Or(books, &record.Mark{}).Checked
	l.recorded.read(recorded, books == nil || recorded >= progress.Checked || troubles[record.Name] != nil, now)
	since := map[string]time.Time{}
	for duty := range troubles {
		since[duty] = cmp.Or(l.troubled[duty], now)
	}
	l.troubled = since
	for _, o := range d.outboxes {
		if o.wantsKind(trouble) {
			o.noteTroubles(troubles, since, now)
		}
		if o.wantsKind(stalled) {
			if err := d.noteStall(ctx, o, progress, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteStall tells of one stall at a time, and of the one furthest upstream, since that explains the others.
func (d *duty) noteStall(ctx context.Context, o *outbox, progress *board.Progress, now time.Time) error {
	l := &d.lookout
	stands := func(g gauge) bool { return now.Sub(g.fine) >= o.stalled }
	moves := func(what string, at int64) {
		o.tell(notice{Kind: stalled, State: cleared, Subject: what, Detail: cmp.Or(stallNames[what], "The safe point") + " is moving again, and has reached " + spell(at) + "."})
	}
	switch {
	case o.Stall != nil:
		if l.through.at > *o.Stall {
			// What comes after it has its time to follow.
			o.Stall, l.checked.fine, l.recorded.fine = nil, now, now
			moves("", l.through.at)
		}
	case stands(l.through):
		s, err := status.Read(ctx, d.Board, now)
		if err != nil {
			return err
		}
		o.Stall = new(l.through.at)
		o.tell(stallNotice(s, l.through.at, o.stalled))
	case o.Held != nil:
		if at := map[string]int64{checks: l.checked.at, record.Name: l.recorded.at}[o.Held.What]; at > o.Held.At {
			moves(o.Held.What, at)
			o.Held = nil
		}
	case stands(l.checked):
		o.Held = &held{checks, l.checked.at}
		o.tell(notice{stalled, open, checks, fmt.Sprintf("The safe point has reached %s, but checks have been held behind it for %v, so the gate cannot answer: %s.",
			spell(l.through.at), o.stalled, cmp.Or(progress.Why, "a job has yet to decide"))})
	case stands(l.recorded):
		o.Held = &held{record.Name, l.recorded.at}
		o.tell(notice{stalled, open, record.Name, fmt.Sprintf("The books have taken nothing for %v, so the gate cannot answer. Something may be holding their lock.", o.stalled)})
	}
	return nil
}

// checks is the subject of a stall in the jobs.
const checks = "checks"

var stallNames = map[string]string{checks: "Checking", record.Name: "Recording"}

func (o *outbox) noteTroubles(troubles map[string]*board.Trouble, since map[string]time.Time, now time.Time) {
	o.Troubled = slices.DeleteFunc(o.Troubled, func(duty string) bool {
		if troubles[duty] == nil {
			o.tell(notice{trouble, cleared, duty, duty + " is no longer failing."})
		}
		return troubles[duty] == nil
	})
	for _, duty := range slices.Sorted(maps.Keys(troubles)) {
		if now.Sub(since[duty]) >= o.stalled && duty != troubleOf(o.Name) && !slices.Contains(o.Troubled, duty) {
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
