package record

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/rounds"
)

// resume takes the books over, and starts to read where they end, whichever books they are.
func (r *recorder) resume(ctx context.Context, customs books.Customs) (bus.Reader, error) {
	if err := r.introduce(ctx); err != nil {
		return nil, err
	}
	if err := r.inTurn(ctx, func(tx *books.Tx) error { return r.takeOver(tx, customs) }); err != nil {
		return nil, err
	}
	r.bookmarked = time.Now()
	if r.held.Taken < r.mark.Taken {
		r.Log.Warn("the books lack findings that were recorded, so catching them up", "books", r.session.String())
		r.mark.Checked, r.mark.Reported = 0, 0
	}
	if r.held.Taken != r.mark.Taken { // otherwise the note's position is as good, and later
		r.mark.Taken, r.mark.Position = r.held.Taken, bus.Position(r.held.Position)
	}
	r.mark.Books, r.mark.Workspace, r.mark.Partition = r.session.ID(), r.session.Workspace, r.rules.keeping.Partition
	reader, err := r.Bus.Read(ctx, bus.Start{Streams: []string{board.Findings}, Position: r.mark.Position})
	if errors.Is(err, bus.ErrExpired) {
		reader, err = r.passGap(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := r.announce(ctx); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}

// introduce gives the bus its identity before any books have it, and notes a change of jobs.
func (r *recorder) introduce(ctx context.Context) error {
	mark, err := Recorded.Copy(r.View, "")
	if err != nil {
		return err
	}
	progress, err := board.Progressed.Copy(r.View, "")
	if err != nil {
		return err
	}
	if r.mark = *mark; mark.Bus == "" {
		r.mark.Bus, r.mark.Began = rand.Text(), time.Now().UnixMicro()
	} else if r.jobs.checksMore(mark.Jobs) {
		if r.mark.Since, r.mark.Afresh = 0, progress.Through; mark.Since != 0 {
			r.mark.Before = &Former{mark.Jobs, mark.Since, mark.Afresh, progress.Round}
		}
	}
	if was := r.mark.Before; was != nil && maps.Equal(was.Jobs, r.jobs) {
		if undone, err := rounds.RanAlone(r.View, r.Watch, was.Round); err != nil {
			return err
		} else if undone {
			r.mark.Since, r.mark.Afresh, r.mark.Before = was.Since, was.Afresh, nil
		}
	}
	r.mark.Jobs = r.jobs
	return r.announce(ctx)
}

func (r *recorder) takeOver(tx *books.Tx, customs books.Customs) (err error) {
	if r.series, err = tx.LiveSeries(r.Watch.Title, r.rules.keeping.Partition); err != nil {
		return err
	}
	if r.held, err = tx.Watch(r.series.ID); err != nil {
		return err
	}
	if r.held.Bus != r.mark.Bus {
		if r.mark.Books == r.session.ID() && r.held.Began > r.mark.Began {
			return &fault.Error{
				Place:   fault.Place{File: r.session.String()},
				Problem: "a newer watch called " + fault.Quote(r.Watch.Title) + ", with a state of its own, has taken over these books",
				Mend:    "stop one of the two, or give this one another name, workspace or books",
			}
		}
		// Open breaks of an earlier state stay, until this one ends them or people do.
		r.held = books.Watch{Bus: r.mark.Bus, Began: max(r.mark.Began, r.held.Began+1)}
		r.mark.Began = r.held.Began
		if err := tx.Revise(r.series); err != nil {
			return err
		}
		if _, err := tx.Log("watch.begin", r.series.String(), map[string]any{"series": r.series.ID, "bus": r.held.Bus}); err != nil {
			return err
		}
	}
	r.held.Owner, r.held.Customs = rand.Text(), customs
	return tx.PutWatch(r.series.ID, r.held)
}

// passGap goes on from what the bus still has. What it has lost is put in quarantine, so that no gate is clean until a person has answered for it.
func (r *recorder) passGap(ctx context.Context) (bus.Reader, error) {
	reader, err := r.Bus.Read(ctx, bus.Start{Streams: []string{board.Findings}, Since: bus.Oldest})
	if err != nil {
		return nil, err
	}
	gap := &report{Finding: job.Finding{
		Kind: job.Quarantined, Subject: Name, Key: "found missing at " + time.Now().UTC().Format(time.RFC3339Nano), Reason: "findings_lost",
		Detail: "these books lack findings that are now past the watch's retention; restore a later backup, or check the time in between with a nightly run, and then discard this entry",
	}}
	r.Log.Error("findings are lost to the books", "mend", gap.Detail)
	next := r.held
	next.Position, r.mark.Position, r.mark.Checked = string(reader.Position()), reader.Position(), 0
	if err := r.write(ctx, &next, func(tx *books.Tx) error { return quarantine(tx, r.series, r.Watch.Title, []*report{gap}) }); err != nil {
		reader.Close()
		return nil, err
	}
	return reader, nil
}
