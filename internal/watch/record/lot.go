package record

import (
	"context"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// A lot is full at either of these. Larger ones write each page of an index less often, and keep other writers waiting for longer.
const (
	lotReports = 20_000
	lotBytes   = 12 << 20
)

// lot is what one transaction records.
type lot struct {
	reports  []report
	bytes    int
	safe     int64
	position bus.Position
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
		}
		select {
		case waiting := <-lots:
			if len(waiting.reports) >= lotReports || waiting.bytes >= lotBytes {
				lots <- waiting
			} else {
				next.reports, next.bytes, next.safe = append(waiting.reports, next.reports...), next.bytes+waiting.bytes, max(next.safe, waiting.safe)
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
