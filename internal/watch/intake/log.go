package intake

import (
	"context"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/intake/logfile"
)

// logs is the source of an input in files.
type logs struct {
	*duty
	follower *logfile.Follower
	// files are by number. Each has a note of its own, since few change at a time.
	files state.Note[logfile.Known]
}

func openLog(_ context.Context, d *duty) (source, error) {
	l := &logs{duty: d, files: state.Note[logfile.Known]("logfile/" + d.in.name + "/")}
	stored, err := l.files.All(d.View)
	var known []logfile.Known
	for _, k := range stored {
		known = append(known, *k)
	}
	o := logfile.Options{
		Resolver: d.Resolver, Glob: d.in.path, Scratch: d.Watch.State, MostLine: mostMessage,
		SkipLines: d.in.options.SkipRows, JSON: d.in.isJSON, FromNow: d.in.fromNow,
	}
	if d.in.hasHeader() {
		o.Headers = headers{d.decoder}
	}
	l.follower = logfile.New(o, &d.at.Log, known)
	return l, err
}

func (l *logs) close() { l.follower.Close() }

func (l *logs) store(b *bus.Batch) {
	for number, k := range l.follower.Changed() {
		name := fmt.Sprint(number)
		if l.files.Put(b, name, k); k == nil {
			b.Notes[string(l.files)+name] = nil
		}
	}
}

func (l *logs) pass(ctx context.Context) (asOf time.Time, why string, failed error) {
	began, begun := time.Now(), l.at.Log.Begun
	asOf, why = l.follower.Pass(logfile.Receiver{
		Line: func(line logfile.Line) bool {
			m := message{position: line.Position, text: line.Text, header: line.Header, arrived: line.Seen.UnixMicro()}
			if line.Unfinished {
				l.quarantine(&m, l.safe, unreadable, &fault.Error{Problem: "the file ends in the unfinished line " + fault.Quote(string(line.Text)), Mend: "replay it if it is whole"})
			} else {
				l.take(&m)
			}
			if failed = l.spill(ctx); failed == nil {
				failed = ctx.Err()
			}
			return failed == nil
		},
		Lost: l.lose,
	})
	if !asOf.IsZero() {
		l.reached(began)
	}
	if l.follower.HasChanged() || l.at.Log.Begun != begun {
		l.unsaved++
	}
	return asOf, why, failed
}
