package gate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/status"
)

// lagging is how far behind this machine's clock a table is blamed for a marker that did not come back.
// A source that has only fallen silent gives no reason of its own.
const lagging = 3 * time.Second

// look answers as things stand. Through isNow it finds what is open, and is never clean.
func (g *Gate) look(ctx context.Context, through int64) (*Answer, error) {
	watch, err := status.Read(ctx, g.board, time.Now())
	if err != nil {
		return nil, err
	}
	a := g.unknown(through)
	if mark, err := record.Recorded.Get(g.board.View, ""); err != nil {
		return nil, err
	} else if mark == nil || mark.Books == "" {
		a.add(CauseNotRunning, "", "the watch has never recorded anything; start it with tieout watch %s", g.board.Watch.File)
		a.addTroubles(watch)
		return a, nil
	}
	var mark *record.Mark
	if err := g.read(ctx, func(tx *record.Tx) error { mark = tx.Mark; return a.readBooks(tx, through) }); err != nil {
		a = g.unknown(through)
		a.add(CauseBooks, "", "%v", err)
		a.addTroubles(watch)
		return a, nil
	}
	history, _, err := rounds.Footing(g.board.View)
	if err != nil {
		return nil, err
	}
	since := mark.Since
	if history != mark.History {
		since = 0
	}
	a.Checked, a.Since, a.Jobs = record.TimeOf(mark.Checked), record.TimeOf(since), mark.Jobs
	a.compare(g.jobs)
	if through == isNow || mark.Checked < a.reach {
		a.explain(watch, mark.Checked, cmp.Or(a.reach, math.MaxInt64))
	} else if since == 0 {
		a.add(CauseBacklog, "", "the watch has started afresh, and has no whole picture yet")
	} else if i := slices.IndexFunc(watch.Troubles, func(t status.Trouble) bool { return t.Work == record.Name }); i >= 0 {
		a.addTrouble(watch.Troubles[i])
	} else if err := g.checkLater(ctx, a, mark); err != nil {
		return nil, err
	}
	a.settled = len(a.Reasons) == 0 && through != isNow
	if through != isNow && through < since {
		a.add(CauseUnseen, "", "the watch has made its present checks only since %s; ask through that or later", spell(a.Since))
	}
	a.conclude()
	return a, nil
}

// read opens the books if need be, and again after any failure, since they may have been replaced.
func (g *Gate) read(ctx context.Context, do func(*record.Tx) error) (err error) {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for _, isFresh := range []bool{g.books == nil, true} {
		if g.books == nil {
			if g.books, err = record.Open(ctx, g.board, "gate"); err != nil {
				return err
			}
		}
		if err = g.books.Read(ctx, do); err == nil {
			break
		}
		g.books.Close()
		if g.books = nil; isFresh {
			break
		}
	}
	return err
}

func (a *Answer) readBooks(tx *record.Tx, through int64) (err error) {
	if tx.Behind {
		return record.ErrBehind
	}
	if through != isNow {
		if a.reach, err = tx.Reach(through); err != nil {
			return err
		}
	}
	if a.reach > through {
		a.Extended = record.TimeOf(a.reach)
	}
	standing, err := tx.Through(cmp.Or(a.reach, tx.Mark.Checked))
	a.Standing, a.Findings = standing, append([]*record.Finding{}, standing.Findings...)
	return err
}

// compare doubts an answer about other jobs than those of the asker's file.
func (a *Answer) compare(own record.Jobs) {
	if differing := own.Differing(a.Jobs); len(differing) > 0 {
		a.add(CauseOtherJobs, "", "the watch last ran from a file that differs from this one in %s; restart it with this file, or ask with its file and its --set", figures.Few(differing))
	}
}

// checkLater is for after the books have been read, since what they show as ended may only have been taken up again.
func (g *Gate) checkLater(ctx context.Context, a *Answer, mark *record.Mark) error {
	if err := g.board.Bus.Sync(ctx); err != nil {
		return err
	}
	progress, err := board.Progressed.Copy(g.board.View, "")
	switch {
	case err != nil:
		return err
	case progress.Undecided != 0 && progress.Undecided <= a.reach:
		a.add(CauseWindow, "", "%s", strings.TrimSuffix("the jobs have taken up something of "+spell(record.TimeOf(progress.Undecided))+" again: "+progress.Why, ": "))
	case mark.Checked < progress.Checked || mark.Reported < progress.Reported:
		return g.checkUnrecorded(ctx, a, mark, progress)
	}
	return nil
}

// checkUnrecorded reads what is on its way to the books. A row that comes late can spoil a moment that had been checked.
func (g *Gate) checkUnrecorded(ctx context.Context, a *Answer, mark *record.Mark, progress *board.Progress) error {
	reader, err := g.board.Bus.Read(ctx, bus.Start{Streams: []string{board.Findings}, Position: mark.Position})
	if err != nil {
		return err
	}
	defer reader.Close()
	for safe, reported := mark.Checked, mark.Reported; safe < progress.Checked || safe == progress.Checked && reported < progress.Reported; {
		d, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		for _, r := range d.Records {
			if f, err := board.ReadReport(r); err != nil {
				return err
			} else if !f.Ended && f.Spoils() <= a.reach {
				a.add(CauseRecording, f.Subject, "a finding of %s has yet to be recorded in the books", f.Subject)
				return nil
			}
			reported = max(reported, board.RoundClosed(r))
		}
		safe = max(safe, d.Safe[board.Findings])
	}
	return nil
}

// explain says why the findings are not yet recorded through a moment.
func (a *Answer) explain(watch *status.Status, recorded, through int64) {
	reasons := len(a.Reasons)
	if !watch.Running {
		a.add(CauseNotRunning, "", "the watch is not running; start it with tieout watch FILE")
	}
	a.addTroubles(watch)
	if a.Through.IsZero() { // any table is short of a moment that is not known
		watch.Tables = slices.DeleteFunc(watch.Tables, func(t status.Table) bool { return t.Why == "" && watch.At.Sub(t.Safe) < lagging })
	}
	short := func(at time.Time) bool { return at.IsZero() || at.UnixMicro() < through }
	for _, t := range watch.Tables {
		if !short(t.Safe) {
			continue
		}
		text := "table " + t.Name + " is read " + reached(t.Safe)
		if t.HeldBy != "" {
			text += ", held by source " + t.HeldBy
		}
		a.add(CauseTable, t.Name, "%s", strings.TrimSuffix(text+": "+t.Why, ": "))
	}
	switch {
	case len(watch.Tables) == 0 && watch.Safe.IsZero() && watch.Why != "":
		a.add(CauseTable, "", "nothing has been read yet: %s", watch.Why)
	case a.Through.IsZero():
	case short(watch.Checked) && watch.Why != "":
		a.add(CauseWindow, "", "the jobs have decided %s: %s", reached(watch.Checked), watch.Why)
	case !short(watch.Checked) && recorded < through:
		a.add(CauseRecording, "", "everything has been checked, but the findings are not all in the books yet")
	case len(a.Reasons) == reasons:
		a.add(CauseBacklog, "", "the watch is still working through what it has read")
	}
}

func reached(at time.Time) string {
	if at.IsZero() {
		return "through no time yet"
	}
	return "only through " + spell(at)
}

// addTroubles leaves out the warehouses and the alerts, which check nothing.
func (a *Answer) addTroubles(watch *status.Status) {
	for _, t := range watch.Troubles {
		if part, _, _ := strings.Cut(t.Work, "/"); part != "alerts" && part != "warehouse" {
			a.addTrouble(t)
		}
	}
}

func (a *Answer) addTrouble(t status.Trouble) {
	a.add(CauseTrouble, t.Work, "%s cannot go on: %s", t.Work, t.Problem)
}
