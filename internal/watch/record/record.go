// Package record keeps a watch's findings in the books.
//
// Each lot of findings is committed with the position after it, so the books always hold the stream up to some offset, once.
// A note on the bus then says that books which have that much have everything through the findings' safe point.
// Whoever relies on the note must hold the books that it opened to it, as [Books.Read] does.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Name is the duty's, and the subject of what it puts in quarantine itself.
const Name = "books"

// Recorded is the duty's one note.
const Recorded state.Note[Mark] = "recorded"

// Mark says how far the books are.
type Mark struct {
	// Bus and Began are as in books.Watch.
	Bus   string `json:"bus"`
	Began int64  `json:"began"`
	// These say where the findings go.
	Books     string `json:"books"` // their ID
	Workspace string `json:"workspace"`
	Partition string `json:"partition,omitempty"`
	// Books that have Taken have every finding up to Position, and all that were reported before the safe point Checked.
	Taken    int64        `json:"taken,omitempty"`
	Position bus.Position `json:"position,omitempty"`
	Checked  int64        `json:"checked,omitempty"`
	// Reported is the time of the last round whose findings they have.
	Reported int64 `json:"reported,omitempty"`
	// Jobs are those that are running, and History is that of their state.
	Jobs    Jobs   `json:"jobs"`
	History uint64 `json:"history,omitempty"`
	// Since is when they first had a whole picture, or 0 until then. Afresh is how far the rounds were when a check or the state was last replaced.
	Since  int64 `json:"since,omitempty"`
	Afresh int64 `json:"afresh,omitempty"`
	// Before is kept until the new jobs have a Since, since the rounds may refuse them, and the edit be undone.
	Before *Former `json:"before,omitempty"`
}

// Former is what a mark said of the jobs that ran up to some round.
type Former struct {
	Jobs   Jobs  `json:"jobs"`
	Since  int64 `json:"since"`
	Afresh int64 `json:"afresh,omitempty"`
	Round  int64 `json:"round"`
}

// CustomsOf reads the file's business day, and reports its faults to the file's Reader.
func CustomsOf(w *spec.Watch) (c books.Customs) {
	c.Zone, c.CutOff = w.BusinessDay(w.Root)
	return c
}

// Books are a watch's, as someone at work in them sees them. They are safe for concurrent use.
type Books struct {
	session books.Session
	board   *board.Board
}

// Open opens the books that a watch's file names, and does not make them.
func Open(ctx context.Context, b *board.Board, actor string) (*Books, error) {
	opened, err := books.Open(ctx, b.Watch.Books, books.Options{Resolver: b.Resolver, Frugal: true})
	if err != nil {
		if e, ok := errors.AsType[*fault.Error](err); ok && e.Problem == books.NoBooks {
			e.Mend = "start the watch, which makes them, or check books: in its file"
		}
		return nil, err
	}
	s, err := opened.Session(books.DefaultWorkspace, actor)
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return &Books{s, b}, nil
}

// Close is for after the last use.
func (b *Books) Close() { _ = b.session.Close() } // whatever was committed is durable already

// Moved reports whether they must be opened again.
func (b *Books) Moved() bool { return b.session.Moved() }

// Tx is one view of what the books hold of a watch.
type Tx struct {
	tx     *books.Tx
	series *books.Series
	// Mark is the duty's note, as it was before the view was taken.
	Mark *Mark
	// Behind says that these books lack findings which the watch has recorded.
	Behind bool
}

// Read takes a view. It refuses books that are not those which the watch records in.
func (b *Books) Read(ctx context.Context, do func(*Tx) error) error {
	return b.within(ctx, books.Session.Read, "watch.read", do)
}

type transaction func(books.Session, context.Context, string, func(*books.Tx) error) error

func (b *Books) within(ctx context.Context, begin transaction, operation string, do func(*Tx) error) error {
	mark, err := Recorded.Get(b.board.View, "")
	if err != nil {
		return err
	}
	s, named := b.session, workspaceOf(b.board.Watch)
	switch {
	case mark == nil:
		return &fault.Error{Problem: "the watch has never recorded anything", Mend: "start it with tieout watch " + b.board.Watch.File}
	case mark.Books != s.ID() || s.Moved():
		return b.refuse("these are not the books that the watch records in", "with several machines, give books: a PostgreSQL URL; if the books were replaced, a running watch catches them up")
	case named != "" && named != mark.Workspace:
		return b.refuse(fmt.Sprintf("the watch records in the workspace %s, and not in %s", fault.Quote(mark.Workspace), fault.Quote(named)), "check --workspace and $TIEOUT_WORKSPACE")
	}
	s.Workspace = mark.Workspace
	return begin(s, ctx, operation, func(tx *books.Tx) error {
		series, err := tx.LiveSeries(b.board.Watch.Title, mark.Partition)
		if err != nil {
			return err
		}
		held, err := tx.Watch(series.ID)
		if err != nil {
			return err
		}
		return do(&Tx{tx, series, mark, held.Bus != mark.Bus || held.Taken < mark.Taken})
	})
}

func (b *Books) refuse(problem, mend string) error {
	return &fault.Error{Place: fault.Place{File: b.session.String()}, Problem: problem, Mend: mend}
}

// ErrBehind is for whoever must not answer from a view that is Behind.
var ErrBehind error = &fault.Error{
	Problem: "the books lack findings that the watch has recorded, as after a restore",
	Mend:    "run the watch, which catches them up",
}

func workspaceOf(w *spec.Watch) string { return cmp.Or(w.Workspace, os.Getenv("TIEOUT_WORKSPACE")) }
