// Package transfer has the tasks that move rows: load, sync and export.
//
// All three are one pipeline: an origin's rows pass a filter and a mapping on their way to a destination. Rows go in
// batches of bounded size, spelled as package change spells them, and are read while earlier ones are written.
// Every record that is read is written, filtered or rejected, and a task whose counts disagree commits nothing.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/stream/change"
)

// Kinds are those of this package.
var Kinds = []task.Kind{{Name: "load", Read: readLoad}, {Name: "sync", Read: readSync}, {Name: "export", Read: readExport}}

// origin is where rows come from, as a flow states it.
type origin interface {
	// footprint has what it reads, and derivations whose To has only the name of a column that it gives.
	footprint() task.Footprint
	// known returns its columns if the flow states them, and else nil.
	known() []change.Column
	open(ctx context.Context, j *job) (source, error)
}

// source is an origin in one attempt.
type source interface {
	columns() []change.Column
	// read gives its rows. It may leave out any that are not within the bounds.
	read(ctx context.Context, within []bound, out *batcher) error
	close()
}

// destination is where rows go, as a flow states it.
type destination interface {
	use() task.Use
	// write takes all the rows, and then keeps their position. If they end in an error, it publishes as little as it can.
	write(ctx context.Context, j *job, start starter) error
}

// starter returns the rows that follow a position, which is what the last write left, or "".
type starter func(position string) (*stream, error)

// transfer is some moves, each of which is committed by itself.
type transfer struct {
	moves []*move
	// verb names the rows that arrive.
	verb string
}

func (t *transfer) Footprint() (f task.Footprint) {
	f.Contained = true
	for _, m := range t.moves {
		f.Contained = f.Contained && m.increment == nil
		m.addTo(&f)
	}
	return f
}

func (t *transfer) Run(ctx context.Context, r *task.Run) error {
	var all tally
	var aside []string
	figures := map[string]string{}
	for _, m := range t.moves {
		j, into := &job{Run: r, move: m}, m.to.use().Thing
		if err := j.run(ctx); errors.Is(err, errNoFiles) {
			r.Result.Warnings = append(r.Result.Warnings, err.Error())
		} else if err != nil && len(t.moves) > 1 {
			return fmt.Errorf("%s: %w", into, err)
		} else if err != nil {
			return err
		}
		r.Log.Info("moved rows", "into", into.String(), "read", j.read(), t.verb, j.written, "filtered", j.filtered+j.dropped, "rejected", j.rejected, "position", j.reached)
		all = tally{all.given + j.given, all.dropped + j.dropped, all.rejected + j.rejected, all.filtered + j.filtered, all.written + j.written}
		aside = append(aside, j.aside...)
		if len(t.moves) > 1 {
			figures[into.Table.String()] = strconv.FormatInt(j.written, 10)
		} else if j.reached != "" {
			figures["position"] = j.reached
		}
	}
	filtered := all.filtered + all.dropped
	for name, n := range map[string]int64{"read": all.read(), t.verb: all.written, "filtered": filtered, "rejected": all.rejected} {
		figures[name] = strconv.FormatInt(n, 10)
	}
	r.Result.Figures = figures
	r.Result.Summary = fmt.Sprintf("%d read, %d %s, %d filtered, %d rejected", all.read(), all.written, t.verb, filtered, all.rejected)
	if aside != nil {
		r.Result.Summary += "; wrote " + strings.Join(aside, " and ")
	}
	return nil
}

// tally counts records. A source gives, drops or rejects each. One that it gives is then filtered or written.
type tally struct{ given, dropped, rejected, filtered, written int64 }

func (t *tally) read() int64 { return t.given + t.dropped + t.rejected }
