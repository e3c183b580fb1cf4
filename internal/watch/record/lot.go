package record

import (
	"context"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

const (
	// A lot is full at either of these, which bound the memory.
	lotReports = 5000
	lotBytes   = 4 << 20
	// lotsAtOnce share a transaction in a storm. Each commit then writes nearly every page of the indexes, but keeps other writers waiting.
	lotsAtOnce = 20
)

// lot is what is recorded in one go.
type lot struct {
	reports  []report
	bytes    int
	safe     int64
	reported int64
	position bus.Position
}

func (l *lot) isFull() bool { return len(l.reports) >= lotReports || l.bytes >= lotBytes }

// successor returns the lot that is to follow the nth of a transaction, or nil. It does not wait.
func (l *lot) successor(lots <-chan *lot, n int) (next *lot) {
	if l.isFull() && n < lotsAtOnce {
		select {
		case next = <-lots:
		default:
		}
	}
	return next
}

// report is a finding, with its place in the stream.
type report struct {
	job.Finding
	offset, at int64
}

// gather reads on while the books are written. It adds to the lot that is waiting, until that is full.
func gather(ctx context.Context, reader bus.Reader, lots chan *lot) error {
	for {
		d, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		next := &lot{safe: d.Safe[board.Findings], position: reader.Position()}
		for _, r := range d.Records {
			f, err := board.ReadReport(r)
			if err != nil {
				return err
			}
			next.reports, next.bytes = append(next.reports, report{f, r.Offset, r.Time}), next.bytes+len(r.Value)
			next.reported = max(next.reported, board.RoundClosed(r))
		}
		select {
		case waiting := <-lots:
			if waiting.isFull() {
				lots <- waiting
			} else {
				next.reports, next.bytes, next.safe = append(waiting.reports, next.reports...), next.bytes+waiting.bytes, max(next.safe, waiting.safe)
				next.reported = max(next.reported, waiting.reported)
			}
		default:
		}
		select {
		case lots <- next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
