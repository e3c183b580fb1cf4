package alert

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/alert/courier"
	"github.com/tieout/tieout/internal/watch/board"
)

const (
	tick = 50 * time.Millisecond
	// With nothing to send, the position is saved this often, or after so many findings. What is read again is counted once.
	savePause    = 5 * time.Second
	saveFindings = 50_000
)

// marks has one, named "".
const marks state.Note[mark] = "alerts/mark"

// mark is how far the findings have been counted in the boxes that are committed with it.
type mark struct {
	// Epoch tells this bus's ids and memory from those of an earlier one.
	Epoch string `json:"epoch"`
	// Position is the reader's, which is before Next while it makes up its memory.
	Position bus.Position `json:"position,omitempty"`
	Next     int64        `json:"next"` // the offset of the first that is news
}

type duty struct {
	*board.Board
	writer   bus.Writer
	mark     *mark
	outboxes []*outbox
	memory   *memory
	lookout  lookout

	unsaved int
	saved   time.Time
}

type delivery struct {
	records  []bus.Record
	position bus.Position
	err      error
}

func run(ctx context.Context, b *board.Board, channels []*channel, allowed allowances) (err error) {
	d := &duty{Board: b, lookout: newLookout(allowed, time.Now()), saved: time.Now()}
	if d.writer, err = b.Bus.Claim(ctx, name); err != nil {
		return err
	}
	defer d.writer.Close()
	if err := d.resume(ctx, channels); err != nil {
		return err
	}
	if d.memory, err = openMemory(b, d.mark.Epoch); err != nil {
		return err
	}
	defer d.memory.close()
	reader, err := d.openReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	deliveries, accepted := make(chan delivery), make(chan *outbox, len(channels))
	running.Go(func() { read(ctx, reader, deliveries) })
	for _, o := range d.outboxes {
		isIdle := o.Sending == nil
		running.Go(func() { carry(ctx, b, o, isIdle, accepted) })
	}
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for urgent := true; err == nil; {
		if err = d.dispatch(ctx, urgent); err != nil {
			break
		}
		urgent = false
		select {
		case next := <-deliveries:
			err = d.take(next)
		case o := <-accepted:
			o.Sending, o.changed, urgent = nil, true, true
		case <-ticks.C:
			err = d.look(ctx, time.Now())
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func read(ctx context.Context, r bus.Reader, to chan<- delivery) {
	for next := (delivery{}); next.err == nil; {
		var d *bus.Delivery
		if d, next.err = r.Next(ctx); next.err == nil {
			next.records, next.position = d.Records, r.Position()
		}
		select {
		case to <- next:
		case <-ctx.Done():
			return
		}
	}
}

// resume drops what is left of channels that the file no longer has.
func (d *duty) resume(ctx context.Context, channels []*channel) (err error) {
	if d.mark, err = marks.Copy(d.View, ""); err != nil {
		return err
	}
	if d.mark.Epoch == "" {
		d.mark.Epoch = rand.Text()
	}
	for _, c := range channels {
		o := &outbox{channel: c, toSend: make(chan *message, 1)}
		if o.box, err = boxes.Copy(d.View, c.Name); err != nil {
			return err
		}
		o.quietUntil = time.Now().Add(c.every - max(time.Since(o.SealedAt), 0))
		d.outboxes = append(d.outboxes, o)
	}
	gone := bus.Batch{Notes: map[string][]byte{}}
	for _, prefix := range []string{string(boxes), string(board.Duties) + troubleOf("")} {
		for stored := range d.Bus.Notes().Under(prefix) {
			if !slices.ContainsFunc(channels, func(c *channel) bool { return c.Name == stored }) {
				gone.Notes[prefix+stored] = nil
			}
		}
	}
	marks.Put(&gone, "", d.mark)
	return d.writer.Commit(ctx, &gone)
}

// openReader starts where this process's memory ends, which is never beyond the mark.
func (d *duty) openReader(ctx context.Context) (bus.Reader, error) {
	from := func(p bus.Position) (bus.Reader, error) {
		return d.Bus.Read(ctx, bus.Start{Streams: []string{board.Findings}, Position: p, Since: bus.Oldest})
	}
	r, err := from(d.mark.Position)
	remembered := d.memory.position()
	switch {
	case errors.Is(err, bus.ErrExpired):
		d.mark.Next, remembered = 0, ""
		for _, o := range d.outboxes {
			o.tell(notice{trouble, open, name, "Some findings outlasted retention: before alerts had read them. Look for them with tieout breaks and tieout quarantine."})
		}
	case err != nil || remembered == d.mark.Position:
		return r, err
	default:
		r.Close()
	}
	if r, err = from(remembered); errors.Is(err, bus.ErrExpired) {
		remembered = ""
		r, err = from(remembered)
	}
	d.mark.Position = remembered
	return r, err
}

func (d *duty) take(next delivery) error {
	if next.err != nil {
		return next.err
	}
	now := time.Now()
	for _, r := range next.records {
		f, err := board.ReadReport(r)
		if err != nil {
			return err
		}
		id := f.ID(d.Watch.Title)
		reason, news := d.memory.note(id, &f)
		if r.Offset < d.mark.Next {
			continue
		}
		d.mark.Next = r.Offset + 1
		for _, o := range d.outboxes {
			if news != "" && o.wants(&f) {
				if !o.Pending.hasNews() && (news != changed || o.Pending.Changed == 0) {
					o.first = now
				}
				o.Pending.add(id, &f, news, reason, o.Kind != courier.Webhook)
				o.last, o.changed = now, true
			}
		}
	}
	d.mark.Position, d.unsaved = next.position, d.unsaved+len(next.records)
	return d.memory.Err()
}

// dispatch hands over only what has been committed.
func (d *duty) dispatch(ctx context.Context, urgent bool) error {
	now := time.Now()
	for _, o := range d.outboxes {
		if o.isDue(now) {
			o.sealPending(d.mark.Epoch, d.Watch.Title, now)
			urgent = true
		}
	}
	if !urgent && d.unsaved < saveFindings && now.Sub(d.saved) < savePause {
		return nil
	}
	var batch bus.Batch
	marks.Put(&batch, "", d.mark)
	for _, o := range d.outboxes {
		if o.changed {
			boxes.Put(&batch, o.Name, o.box)
		}
	}
	if err := d.writer.Commit(ctx, &batch); err != nil {
		return err
	}
	for _, o := range d.outboxes {
		if o.changed = false; o.Sending != nil && !o.handed {
			o.handed = true
			o.toSend <- o.Sending
		}
	}
	d.unsaved, d.saved = 0, now
	return d.memory.save(d.mark.Position)
}
