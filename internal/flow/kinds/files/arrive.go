package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

type arrive struct {
	given
	marker       task.Text
	count        int
	anyParts     bool
	still, every time.Duration
	deadline     deadline
	goesOn       bool
}

func readArrive(s *task.Source) task.Task {
	m := s.Settings(s.Node, "arrive", "files", "connection", "marker", "count", "parts", "still", "every", "deadline", "late")
	s.Needed(m, "files", `add files: with a path or a URL, as in files: "in/{date:%Y%m%d}.csv"`)
	a := &arrive{given: readGiven(s, m), marker: s.Text(m.Get("marker"), "marker"), deadline: readDeadline(s, m)}
	if a.marker.Written == "" {
		a.still = 5 * time.Second
	}
	a.still, a.every = s.Duration(m, "still", 0, 24*time.Hour, a.still), s.Duration(m, "every", 10*time.Millisecond, 24*time.Hour, 10*time.Second)
	a.count = int(s.Count(m.Get("count"), "count", 1, mostFiles))
	a.anyParts = s.Choice(m.Get("parts"), "parts", "all", "any") == "any"
	a.goesOn = s.Choice(m.Get("late"), "late", "fail", "continue") == "continue"
	return a
}

func (a *arrive) Footprint() task.Footprint { return task.Footprint{Reads: a.reads(), Contained: true} }

// sight is what one look finds.
type sight struct {
	// marked have their markers. Lacks says what else is wanted.
	marked []*location.Item
	lacks  []string
	state  string // a digest of the names and versions of those
}

func (a *arrive) Run(ctx context.Context, r *task.Run) error {
	session := newSession(r)
	defer session.Close()
	s, err := a.look(ctx, r, session)
	if left := time.Until(a.deadline.of(r.Began)); err != nil && r.Note != "" && left > 0 && ctx.Err() == nil && !errors.As(err, new(task.Final)) {
		// An earlier look has worked, so the server may be back before the deadline.
		return &task.Later{After: min(a.every, left), Why: err.Error(), Note: r.Note}
	} else if err != nil {
		return err
	}
	now, since, state := time.Now(), int64(0), ""
	if _, _ = fmt.Sscanf(r.Note, noteForm, &state, &since); state != s.state { // there is no note at first
		since = now.UnixMicro()
	}
	complete, growing, rest := a.settled(s.marked, time.UnixMicro(since), now)
	lacks := append(s.lacks, growing...)
	if len(lacks) == 0 {
		r.Result.Summary = pass(r, complete) + " arrived"
		return nil
	}
	why, left := listed(lacks), a.deadline.of(r.Began).Sub(now)
	if growing != nil && r.Note == "" {
		left = max(left, rest) // files that are there at a late start get the time to show that they stand still
	}
	switch pause := min(a.every, left); {
	case left > 0:
		if growing != nil && (len(s.lacks) == 0 || r.Note == "") {
			pause = rest
		}
		return &task.Later{After: min(pause, left), Why: why, Note: fmt.Sprintf(noteForm, s.state, since)}
	case a.goesOn:
		r.Result.Summary = "went on at the deadline with " + pass(r, complete)
		r.Result.Warnings = append(r.Result.Warnings, "at the deadline, "+why)
		return nil
	}
	return task.Final{Err: &fault.Error{Place: a.at, Problem: "the deadline has passed, and " + why, Mend: "rerun the task once the files have come; to go on without them, set late: continue"}}
}

// noteForm has a format version, a sight's state, and since when that has been seen.
const noteForm = "1 %s %d"

// settled returns the files that stand still, words for the others, and how long those need yet.
func (a *arrive) settled(items []*location.Item, since, now time.Time) (complete []task.File, growing []string, rest time.Duration) {
	for _, item := range items {
		changed := since
		if at := item.Modified(); !at.IsZero() && at.Before(since) {
			changed = at
		}
		if left := a.still - now.Sub(changed); left > 0 {
			growing, rest = append(growing, fmt.Sprintf("%s has not yet stood still for %v", fault.Quote(item.Name), a.still)), max(rest, left)
		} else {
			complete = append(complete, task.File{Name: item.Name, Connection: a.connection, Bytes: item.Size})
		}
	}
	return complete, growing, rest
}

func (a *arrive) look(ctx context.Context, r *task.Run, session *location.Session) (s sight, err error) {
	marker := a.marker.Fill(r)
	items, lacks, err := a.list(ctx, r, session, marker)
	if err != nil {
		return s, err
	}
	if s.marked, err = markedOf(ctx, items, marker); err != nil {
		return s, err
	}
	if marker != "" && s.marked != nil { // more may have come between the listing and the marker
		before := stateOf(items)
		if items, lacks, err = a.list(ctx, r, session, marker); err != nil {
			return s, err
		} else if stateOf(items) != before {
			return sight{lacks: []string{"the files are still changing"}, state: before}, nil
		}
	}
	marked := map[string]bool{}
	var fresh []*location.Item
	for _, item := range s.marked {
		old := false
		if marked[item.Name] = true; marker != "" {
			if old, err = item.WrittenAfter(ctx, marker); err != nil {
				return s, err
			}
		}
		if old { // it is left from an earlier delivery, and this one may be half written
			lacks = append(lacks, fmt.Sprintf("%s is newer than its marker %s", fault.Quote(item.Name), fault.Quote(item.Beside(marker))))
		} else {
			fresh = append(fresh, item)
		}
	}
	s.marked = fresh
	for _, item := range items {
		if !marked[item.Name] {
			lacks = append(lacks, fmt.Sprintf("%s lacks its marker %s", fault.Quote(item.Name), fault.Quote(item.Beside(marker))))
		}
	}
	if len(items) < a.count {
		lacks = append(lacks, fmt.Sprintf("%d of %d files are there", len(items), a.count))
	}
	for _, gap := range fault.In(location.RefuseGaps(items)) {
		lacks = append(lacks, gap.Problem)
	}
	s.lacks, s.state = lacks, stateOf(s.marked)
	return s, nil
}

func (a *arrive) list(ctx context.Context, r *task.Run, session *location.Session, marker string) (all []*location.Item, lacks []string, err error) {
	for _, p := range a.patterns {
		request := a.request(r, p)
		request.Marker, request.AnyParts = marker, a.anyParts
		items, err := session.Look(ctx, request)
		if err != nil {
			return nil, nil, err
		} else if items == nil {
			lacks = append(lacks, fmt.Sprintf("no file matches %s (from %s)", fault.Quote(request.Path), placeOf(request)))
		}
		if all = append(all, items...); len(all) > mostFiles {
			return nil, nil, tooMany(p.At)
		}
	}
	slices.SortStableFunc(all, func(a, b *location.Item) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b *location.Item) bool { return a.Name == b.Name }), lacks, nil
}

func stateOf(items []*location.Item) string {
	var sum digest.Digest
	for _, item := range items {
		fmt.Fprintf(&sum, "%q %q\n", item.Name, item.Version())
	}
	return sum.Hex()[:32]
}

func listed(all []string) string {
	const most = 5
	if len(all) > most {
		all = append(all[:most:most], fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(all, "; ")
}
