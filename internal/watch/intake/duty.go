package intake

import (
	"cmp"
	"context"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/source/topic"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/intake/logfile"
)

const (
	// A pass starts this long after the last one began, by whether that took anything.
	busyPause = 25 * time.Millisecond
	idlePause = 200 * time.Millisecond
	// commitBytes is how much a pass gathers before it commits a part.
	commitBytes = 2 << 20
)

// checkpoints are by input.
const checkpoints state.Note[checkpoint] = "input/"

// checkpoint is committed with all that an input publishes.
type checkpoint struct {
	clock
	Seq int64 `json:"seq,omitempty"`
	// Marked is the answer to the last marker.
	Marked      int64            `json:"marked,omitempty"`
	Heard       map[string]int64 `json:"heard,omitempty"`
	Interrupted bool             `json:"interrupted,omitempty"`

	Topics map[string]*topic.Offsets `json:"topics,omitempty"`
	Posts  bus.Position              `json:"posts,omitempty"`
	Fence  int64                     `json:"fence,omitempty"`
	Log    logfile.Progress          `json:"log,omitzero"`
}

// source is where an input's messages are. It gives them to the duty, and calls spill wherever its position is beyond just those.
type source interface {
	// pass takes what is there. It has then taken all that was there at asOf, which is zero if it cannot say. why tells what is in its way.
	pass(ctx context.Context) (asOf time.Time, why string, err error)
	// store adds its position to a commit, or to the checkpoint.
	store(*bus.Batch)
	close()
}

// duty is one run of an input, by the owner of its writer.
type duty struct {
	*board.Board
	in      *input
	writer  bus.Writer
	at      *checkpoint
	source  source
	decoder *decoder
	promise promise
	beats   *byHeartbeats // nil if there is lateness
	orders

	batch   bus.Batch
	stored  []byte // the batch's changes
	size    int
	taken   int64  // messages
	unsaved int64  // of those
	blocked string // what the source last said was in its way
	isDown  bool
	// What has been committed.
	safe  int64
	table *board.Table
}

func run(ctx context.Context, b *board.Board, in *input) (err error) {
	d := &duty{Board: b, in: in}
	if d.decoder, err = newDecoder(in); err != nil {
		return err
	}
	if d.writer, err = b.Bus.Claim(ctx, in.job()); err != nil {
		return err
	}
	defer d.writer.Close()
	if err := d.resume(ctx); err != nil {
		return err
	}
	defer d.source.close()
	// The schema goes first, for those who wait for it.
	for err = d.commit(ctx); err == nil; {
		err = d.step(ctx)
	}
	return err
}

func (d *duty) resume(ctx context.Context) (err error) {
	if d.at, err = checkpoints.Copy(d.View, d.in.name); err != nil {
		return err
	}
	d.at.resume()
	d.safe = d.at.Safe
	d.orders = orders{markers: map[string]func() bool{}, done: map[string]bool{}}
	if h := d.in.heartbeat; h != nil {
		if d.at.Heard == nil {
			d.at.Heard = map[string]int64{}
		}
		byPartition := d.in.kind == topicKind && h.senders == nil
		d.beats = &byHeartbeats{heard: d.at.Heard, lanes: map[string]*lane{}, inOrder: d.in.kind == httpKind || byPartition, uncounted: byPartition}
		d.promise = d.beats
		for _, sender := range h.senders {
			d.beats.expect(d.in.laneOf(sender, 0))
		}
		if h.senders == nil {
			d.beats.expect(d.in.laneOf("", 0))
		}
	} else {
		p := &byLateness{lateness: d.in.lateness, lastAlive: time.Now()}
		if d.promise = p; d.in.kind == httpKind || d.at.Interrupted {
			p.back = p.lastAlive
		}
	}
	open := map[string]func(context.Context, *duty) (source, error){httpKind: openPosts, topicKind: openTopic, logKind: openLog}
	d.source, err = open[d.in.kind](ctx, d)
	return err
}

func (d *duty) step(ctx context.Context) error {
	began, before := time.Now(), d.taken
	if !d.isDown && d.in.kind != httpKind {
		d.promise.excuse(began) // a topic or a file can be written while this process is busy
	}
	d.isDown = true
	asOf, why, err := d.source.pass(ctx)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	if why != d.blocked && why != "" && asOf.IsZero() {
		d.Log.Warn("an input's safe point waits", "input", d.in.name, "cause", why)
	}
	if d.blocked = why; !asOf.IsZero() {
		d.promise.passed(asOf)
	}
	if p, ok := d.promise.(*byLateness); ok {
		d.at.Interrupted = p.isRecovering() || d.isDown && why != ""
	}
	if err := cmp.Or(d.obey(), d.commit(ctx)); err != nil {
		return err
	}
	pause := d.in.idlePause()
	if d.taken > before {
		pause = busyPause
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause - time.Since(began)):
		return nil
	}
}

// reached hears from the source that writers could write at a moment.
func (d *duty) reached(at time.Time) {
	d.isDown = false
	d.promise.alive(at)
}

func (in *input) idlePause() time.Duration {
	if in.heartbeat != nil {
		return idlePause
	}
	return min(max(in.lateness/2, 2*busyPause), idlePause)
}

// spill commits a part of a long pass.
func (d *duty) spill(ctx context.Context) error {
	const commitMessages = 1 << 15
	if d.size < commitBytes && d.unsaved < commitMessages {
		return nil
	}
	return d.commit(ctx)
}

// commit does nothing if there is no news.
func (d *duty) commit(ctx context.Context) error {
	through, why := d.promise.through()
	d.at.raise(through)
	table := board.Table{Schema: d.in.schema.ID(), Why: cmp.Or(d.blocked, why)}
	if d.table == nil || table != *d.table {
		board.Tables.Put(&d.batch, d.in.name, &table)
		d.batch.Notes[table.Schema.Note()] = d.in.schema.Stored()
	}
	// Only a commit lets a reader of posts know that it has had them all.
	needsFence := d.in.kind == httpKind && (d.beats == nil || len(d.markers) > 0)
	if len(d.batch.Records)+len(d.batch.Notes) == 0 && d.unsaved == 0 && d.at.Safe == d.safe && !needsFence {
		return nil
	}
	if d.batch.Safe = map[string]int64{}; d.at.Safe > d.safe {
		d.batch.Safe[board.InputStream(d.in.name)] = d.at.Safe
	}
	d.source.store(&d.batch)
	checkpoints.Put(&d.batch, d.in.name, d.at)
	if err := d.writer.Commit(ctx, &d.batch); err != nil {
		return err
	}
	clear(d.batch.Records)
	d.batch, d.stored, d.size, d.unsaved = bus.Batch{Records: d.batch.Records[:0]}, d.stored[:0], 0, 0
	d.safe, d.table = d.at.Safe, &table
	return nil
}
