package transfer

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// rate is how much may be read in a second. The zero value is no limit.
type rate struct {
	most    int64
	inBytes bool
}

func readRate(s *task.Source, n *plan.Node) (r rate) {
	text := s.Label(n, "rate")
	if text == "" {
		return r
	}
	amount := strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(text), "/s"), "_", "")
	if r.inBytes = strings.HasSuffix(amount, "b"); r.inBytes {
		size, _ := humanize.ParseBytes(amount) // what it cannot read is 0
		r.most = int64(size)
	} else {
		r.most, _ = strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(amount, "rows")), 10, 64)
	}
	if r.most <= 0 {
		s.Fail(n, "rate cannot be "+fault.Quote(text), "write rows or bytes in a second, as in rate: 5000/s or rate: 10MB/s")
	}
	return r
}

// mostRows keeps a batch to about a tenth of a second's worth.
func (r rate) mostRows() int {
	const usualRow = 100
	rows := r.most / 10
	switch {
	case r.most == 0:
		return batchRows
	case r.inBytes:
		rows /= usualRow
	}
	return int(min(max(rows, 1), batchRows))
}

// pacer returns a stage that holds each batch until its time. A slow stretch earns at most a second of haste.
func (r rate) pacer(ctx context.Context) stage {
	due := time.Now()
	return func(b *batch) error {
		if r.most == 0 {
			return nil
		}
		amount := len(b.lines)
		if r.inBytes {
			amount = len(b.cells)
		}
		if earliest := time.Now().Add(-time.Second); due.Before(earliest) {
			due = earliest
		}
		due = due.Add(time.Duration(amount) * time.Second / time.Duration(r.most))
		select {
		case <-time.After(time.Until(due)):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
