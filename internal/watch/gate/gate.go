// Package gate says whether everything up to a moment has been checked, and found in order.
//
// Clean needs proof of both: the books hold every finding up to that moment, and none of those is open.
// Any doubt, and any error, is unknown.
package gate

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/record"
)

const (
	// pause is the least time between two markers, or two looks for one moment.
	pause = 100 * time.Millisecond
	// lookPatience is for the look that gives the answer, once the wait is over.
	lookPatience = 15 * time.Second
)

// Gate is safe for concurrent use. Those who ask at the same time share their markers and their reading of the books.
type Gate struct {
	board    *board.Board
	jobs     record.Jobs
	calendar *books.Calendar
	markers  shared[struct{}, int64]
	looks    shared[int64, *Answer]
	waiting  atomic.Int64

	turn   chan struct{} // to use the books
	books  *record.Books
	closed sync.Once
}

// New opens nothing yet. The board need not be that of a running watch.
func New(b *board.Board) *Gate {
	g := &Gate{board: b, jobs: record.JobsOf(b.Watch), calendar: record.CustomsOf(b.Watch).Calendar(), turn: make(chan struct{}, 1)}
	g.markers.work = func(ctx context.Context, _ struct{}) (int64, error) { return g.now(ctx) }
	g.looks.work = g.look
	return g
}

// Close is for once the contexts of all questions have ended.
func (g *Gate) Close() {
	g.closed.Do(func() {
		g.markers.close()
		if g.looks.close(); g.books != nil {
			g.books.Close()
		}
	})
}

// Ask asks one question. Through is as a user types it. The error is for a question that cannot be read.
func Ask(ctx context.Context, b *board.Board, through string, wait time.Duration) (*Answer, error) {
	g := New(b)
	defer g.Close()
	return g.Ask(ctx, through, wait)
}

// Ask waits until all up to a moment has been checked, or for so long, and then answers.
func (g *Gate) Ask(ctx context.Context, through string, wait time.Duration) (*Answer, error) {
	moment, err := g.parse(through)
	if err != nil {
		return nil, err
	}
	waiting, stop := context.WithTimeout(ctx, wait)
	defer stop()
	isCurrent := moment == isNow
	if isCurrent {
		if moment, err = g.mark(waiting); err != nil {
			return g.unmarked(ctx, err), nil
		}
	}
	for need := moment; ; {
		// A note that cannot be read is met again by the look.
		_ = g.board.Bus.Notes().Await(waiting, func() (bool, error) {
			mark, err := record.Recorded.Get(g.board.View, "")
			return mark != nil && mark.Checked >= need, err
		})
		isLast := waiting.Err() != nil
		a := g.answer(ctx, moment)
		if since := a.Since.UnixMicro(); isCurrent && !isLast && since > moment { // it was asked as the checks began, and a later now serves as well
			moment, need = since, since
			continue
		}
		if a.settled || isLast {
			return a, nil
		}
		need = max(need, a.reach)
	}
}

// answer never fails. What it returns is the caller's own.
func (g *Gate) answer(ctx context.Context, through int64) *Answer {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	a, err := g.looks.do(ctx, through)
	if err != nil {
		a = g.unknown(through)
		a.add(CauseError, "", "%v", explained(err, "the bus or the books did not answer in time"))
	}
	return new(*a)
}

func explained(err error, timedOut string) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New(timedOut)
	}
	return err
}

func (g *Gate) unknown(through int64) *Answer {
	return &Answer{
		Verdict: Unknown, Watch: g.board.Watch.Title, Through: record.TimeOf(through),
		Standing: record.Standing{Findings: []*record.Finding{}}, Reasons: []Reason{}, Jobs: g.jobs,
	}
}

// mark tries until a marker comes back. It keeps the last real failure, which says more than the end of the wait.
func (g *Gate) mark(ctx context.Context) (int64, error) {
	var failure error
	for {
		now, err := g.markers.do(ctx, struct{}{})
		if err == nil {
			return now, nil
		}
		if ctx.Err() != nil || errors.Is(err, errClosed) {
			return 0, cmp.Or(failure, err)
		}
		failure = err
	}
}

// unmarked answers when there is no moment to ask about. It still lists what is open.
func (g *Gate) unmarked(ctx context.Context, cause error) *Answer {
	a := g.answer(ctx, isNow)
	reasons := a.Reasons
	a.Verdict, a.Reasons = Unknown, nil
	a.add(CauseMarker, "", "%v", explained(cause, "a marker did not come back through every source in time"))
	a.Reasons = append(a.Reasons, reasons...)
	return a
}
