package journal

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	positionKind = "journal1"

	deliveryBytes  = 2 << 20
	deliveryBlocks = 256 // of each stream
)

// place is what a position holds.
type place struct {
	Journal string             `json:"id"`
	Streams map[string]*cursor `json:"streams"`
}

type cursor struct {
	After int64 `json:"after"` // the sequence number of the last block that has been passed
	Since int64 `json:"since,omitempty"`
	safe  int64
}

// extent is what a stream holds now.
type extent struct{ safe, last, lost, lostTime int64 }

type reader struct {
	journal *journal
	place
	salvage bool
	abreast bool
	// bystander has a share without slot 0, to which all of a journal's records belong.
	bystander bool
	err       error
}

func (j *journal) Read(ctx context.Context, from bus.Start) (bus.Reader, error) {
	bystander := false
	if from.Share != nil {
		position, hasFirst := from.Share.Positions[0]
		if from.Position, bystander = position, !hasFirst; bystander {
			from.Since = bus.Latest
		}
	}
	saved := place{Journal: j.id}
	if err := from.Position.Load(positionKind, &saved); err != nil {
		return nil, err
	}
	if saved.Journal != j.id {
		return nil, bus.Expired(j.path, "the position is in another journal, or this one has been made anew")
	}
	extents, err := extentsIn(j.db)
	if err != nil {
		return nil, j.explain(ctx, err)
	}
	r := &reader{journal: j, salvage: from.Salvage, bystander: bystander, place: place{j.id, map[string]*cursor{}}}
	for _, name := range from.Streams {
		c, e := saved.Streams[name], extents[name]
		switch {
		case c != nil:
		case from.Since == bus.Latest:
			c = &cursor{After: e.last}
		case from.Since == bus.Oldest:
			c = &cursor{After: e.lost}
		default:
			c = &cursor{Since: from.Since}
		}
		if err := r.check(name, c, e); err != nil {
			return nil, err
		}
		r.Streams[name] = c
	}
	return r, nil
}

func extentsIn(q querier) (map[string]extent, error) {
	var name string
	var e extent
	extents := map[string]extent{}
	return extents, each(q, []any{&name, &e.safe, &e.last, &e.lost, &e.lostTime}, func() { extents[name] = e },
		`SELECT name, safe, last_seq, lost_seq, lost_time FROM streams`)
}

func (r *reader) check(name string, c *cursor, e extent) error {
	switch {
	case c.After > e.last:
		return bus.Expired(r.journal.path, "table "+name+": the position is past the journal's end, so an older copy has taken its place")
	case c.After < e.lost && c.Since <= e.lostTime:
		return bus.Expired(r.journal.path, "table "+name+": changes that this consumer has not had are no longer kept")
	}
	return nil
}

func (r *reader) Position() bus.Position { return bus.NewPosition(positionKind, r.place) }

func (r *reader) Abreast(on bool) { r.abreast = on }

// due returns the streams to read now.
func (r *reader) due() map[string]*cursor {
	if !r.abreast {
		return r.Streams
	}
	least := int64(math.MaxInt64)
	for _, c := range r.Streams {
		least = min(least, c.safe)
	}
	due := maps.Clone(r.Streams)
	maps.DeleteFunc(due, func(_ string, c *cursor) bool { return c.safe > least })
	return due
}

func (r *reader) Close() { r.err = bus.ErrClosed }

func (r *reader) Next(ctx context.Context) (*bus.Delivery, error) {
	for r.err == nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		news := *r.journal.news.Load()
		d, more, err := r.step()
		if r.err = r.journal.explain(context.Background(), err); err != nil {
			break
		}
		if len(d.Records)+len(d.Safe) > 0 {
			return d, nil
		}
		if !more {
			select {
			case <-news:
			case <-ctx.Done():
			case <-r.journal.life.Done():
				r.err = bus.ErrClosed
			}
		}
	}
	return nil, r.err
}

// stored is a row of blocks.
type stored struct {
	stream                  string
	seq, size, safe, offset int64
	data                    []byte
}

// step delivers what there is, which may be nothing. The position moves only if it succeeds.
func (r *reader) step() (d *bus.Delivery, more bool, err error) {
	due := r.due()
	blocks, ended, err := r.fetch(due)
	if err != nil {
		return nil, false, err
	}
	total := 0
	for i, b := range blocks {
		count, err := countOf(b.data)
		if err != nil && !r.salvage {
			return nil, false, r.damaged(b, err)
		} else if err != nil {
			blocks[i].data = nil
		}
		total += count
	}
	d = &bus.Delivery{Records: make([]bus.Record, 0, total)}
	for _, b := range blocks {
		if b.data == nil {
			d.Records = append(d.Records, bus.Record{Stream: b.stream, Offset: b.offset})
		} else if d.Records, err = unpack(d.Records, b.data, b.stream, b.offset, r.Streams[b.stream].Since); err != nil {
			return nil, false, r.damaged(b, err)
		}
	}
	pass := func(name string, seq, safe int64) {
		c := r.Streams[name]
		if c.After = seq; safe > c.safe {
			if d.Safe == nil {
				d.Safe = map[string]int64{}
			}
			c.safe, d.Safe[name] = safe, safe
		}
	}
	for _, b := range blocks {
		pass(b.stream, b.seq, b.safe)
	}
	for name, e := range ended {
		pass(name, e.last, e.safe)
	}
	return d, len(ended) < len(due), nil
}

func (r *reader) damaged(b stored, err error) error {
	return &fault.Error{
		Place: fault.Place{File: r.journal.path}, Mend: damagedMend, Cause: err,
		Problem: fmt.Sprintf("table %s: the block at offset %d is damaged: %v", b.stream, b.offset, err),
	}
}

// fetch returns the next blocks in order, and the streams that have none after them, all as of one moment.
func (r *reader) fetch(due map[string]*cursor) (blocks []stored, ended map[string]extent, err error) {
	tx, err := r.journal.db.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = tx.Rollback() }()
	extents, err := extentsIn(tx)
	if err != nil {
		return nil, nil, err
	}
	ended = make(map[string]extent, len(due))
	for name, c := range due {
		e, b, before := extents[name], stored{stream: name}, len(blocks)
		if r.bystander {
			ended[name] = e
			continue
		}
		if err = r.check(name, c, e); err == nil && c.After < e.last {
			err = each(tx, []any{&b.seq, &b.size}, func() { blocks = append(blocks, b) },
				`SELECT seq, size FROM blocks WHERE stream = ? AND seq > ? AND newest >= ? ORDER BY seq LIMIT ?`, name, c.After, c.Since, deliveryBlocks)
		}
		if err != nil {
			return nil, nil, err
		}
		if len(blocks)-before < deliveryBlocks {
			ended[name] = e
		}
	}
	slices.SortFunc(blocks, func(a, b stored) int { return cmp.Compare(a.seq, b.seq) })
	taken := 0
	for size := int64(0); taken < len(blocks) && size < deliveryBytes; taken++ {
		b := &blocks[taken]
		if err := tx.QueryRow(`SELECT safe, first_offset, data FROM blocks WHERE seq = ?`, b.seq).Scan(&b.safe, &b.offset, &b.data); err != nil {
			return nil, nil, err
		}
		size += b.size
	}
	for _, b := range blocks[taken:] {
		delete(ended, b.stream)
	}
	return blocks[:taken], ended, nil
}
