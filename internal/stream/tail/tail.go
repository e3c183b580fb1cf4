// Package tail prints the changes and safe points of logical tables as JSON Lines.
//
// A safe point is printed only once every change that it covers has been, and
// a position is kept only once all before it has been written out.
package tail

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
)

// Options says what to print, and when to end.
type Options struct {
	Tables []string
	Since  int64 // as in bus.Start
	// Until, unless it is 0, ends at the safe point that reaches it. Count, unless it is 0, ends after so many changes.
	Until, Count int64
	// PositionFile, if it is set, is where to go on from, and keeps the place. Since a position lies between
	// deliveries, those are then printed whole, even if that is more than Until or Count asks for.
	PositionFile string
}

type printer struct {
	Options
	out     *bufio.Writer
	latest  int64 // the last time that is printed
	printed int64
	reached map[string]bool // the tables that are safe through Until
}

// Print goes on until what the options ask for is printed, or an error, or the end of the context.
func Print(ctx context.Context, w io.Writer, b bus.Bus, o Options) (err error) {
	place, err := openPlace(o.PositionFile)
	if err != nil {
		return err
	}
	f, err := feed.Open(ctx, b, bus.Start{Streams: o.Tables, Since: o.Since, Position: place.stored})
	if err != nil {
		return err
	}
	defer f.Close()
	// Kept at once, or a second start from "now" would skip what came between the two.
	place.reached = f.Position()
	if err := place.store(); err != nil {
		return err
	}
	defer func() {
		if failed := place.store(); failed != nil && (err == nil || errors.Is(err, context.Canceled)) {
			err = failed
		}
	}()

	p := printer{Options: o, out: bufio.NewWriterSize(w, 256<<10), latest: math.MaxInt64, reached: map[string]bool{}}
	if o.Until != 0 && o.PositionFile == "" {
		p.latest = o.Until
	}
	for !p.counted() && len(p.reached) < len(o.Tables) {
		batch, err := f.Next(ctx)
		if err != nil {
			return err
		}
		p.print(batch)
		if err := p.out.Flush(); err != nil {
			return err
		}
		if err := place.advance(batch.Position); err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) counted() bool { return p.Count > 0 && p.printed >= p.Count }

func (p *printer) print(b *feed.Batch) {
	for i := range b.Changes {
		if p.counted() && p.PositionFile == "" {
			return
		}
		if c := &b.Changes[i]; c.Time <= p.latest {
			p.out.Write(append(c.AppendJSON(p.out.AvailableBuffer()), '\n'))
			p.printed++
		}
	}
	for _, table := range p.Tables {
		safe, risen := b.Safe[table]
		if !risen || p.reached[table] && safe > p.latest {
			continue
		}
		line := change.AppendString(append(p.out.AvailableBuffer(), `{"table":`...), table)
		p.out.Write(append(change.AppendTime(append(line, `,"safe":"`...), min(safe, p.latest)), "\"}\n"...))
		if p.Until != 0 && safe >= p.Until {
			p.reached[table] = true
		}
	}
}
