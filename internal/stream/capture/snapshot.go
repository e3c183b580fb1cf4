package capture

import (
	"cmp"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// snapshots joins chunks of tables to the log. A chunk is read between two markers. At the second, its
// rows are as the log has them, except those that the log changed in between: and those it has published.
type snapshots struct {
	wanted chan struct{}
	ranges chan *source.Range // answers each marker; nil if there is no more to read
	chunks chan *source.Chunk

	// The rest is for the goroutine that follows the log.
	running bool
	shard   *shardState // the one being read
	serial  int
	touched map[xxh3.Uint128]struct{}
}

// mostTouched bounds memory. A chunk that meets more changes is read again.
const mostTouched = 1 << 18

func newSnapshots() snapshots {
	return snapshots{wanted: make(chan struct{}, 1), ranges: make(chan *source.Range, 1), chunks: make(chan *source.Chunk, 1)}
}

func (n *snapshots) touch(s *shardState, key change.Row) {
	if s == n.shard && len(n.touched) < mostTouched {
		put(&n.touched, xxh3.Hash128(key), struct{}{})
	}
}

func (s *session) nextDue() *shardState {
	for to := range s.allShards {
		if to.due() && to.included != nil {
			return to
		}
	}
	return nil
}

// startSnapshots sets the reader of chunks going if there is anything for it.
func (s *session) startSnapshots() {
	if n := &s.snapshots; !n.running && s.nextDue() != nil {
		n.running = true
		n.wanted <- struct{}{}
	}
}

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// readChunks runs beside the log, which never waits for it.
func (s *session) readChunks() error {
	for {
		if _, err := receive(s.ctx, s.snapshots.wanted); err != nil {
			return err
		}
		next, err := s.markChunk()
		for next != nil {
			next, err = s.readChunk(*next)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) markChunk() (*source.Range, error) {
	if err := s.db.Mark(s.ctx, state.Marker{Act: state.Chunk, ID: s.id}.Payload()); err != nil {
		return nil, err
	}
	return receive(s.ctx, s.snapshots.ranges)
}

func (s *session) readChunk(r source.Range) (next *source.Range, err error) {
	select {
	case s.Chunks <- struct{}{}:
		defer func() { <-s.Chunks }()
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	}
	chunk, err := s.db.Read(s.ctx, r)
	if err != nil {
		return nil, err
	}
	s.snapshots.chunks <- chunk
	return s.markChunk()
}

// prepareChunk returns what a marker does that ends one chunk and starts the next.
func (s *session) prepareChunk() (func() error, error) {
	n := &s.snapshots
	finish := nothing
	if to := n.shard; to != nil {
		chunk := <-n.chunks
		if chunk.Table == nil {
			s.change(func() { s.observe(to, nil) })
		} else if to.due() {
			var err error
			if finish, err = s.prepareRows(to, chunk); err != nil {
				return nil, err
			}
		}
	}
	return func() error {
		if err := finish(); err != nil {
			return err
		}
		s.out.hurried = s.out.hurried || s.nextDue() == nil
		n.ranges <- s.openChunk()
		return nil
	}, nil
}

func (s *session) openChunk() *source.Range {
	n, to := &s.snapshots, s.nextDue()
	if n.shard, n.touched, n.running = to, nil, to != nil; to == nil {
		return nil
	}
	if to.Snapshot.Clear {
		s.clear(to)
		to.Snapshot.Clear, s.out.holding = false, true
	}
	n.serial = to.serial
	r := &source.Range{Name: to.Name, Key: to.included.Order(), After: to.Snapshot.After, Rows: s.Capture.Chunk, Bytes: shard.ChunkBytes}
	if to.Snapshot.Probe {
		r.Rows = 1
	}
	return r
}

func (s *session) prepareRows(to *shardState, chunk *source.Chunk) (func() error, error) {
	n := &s.snapshots
	stale := func() bool { return to.serial != n.serial || len(n.touched) >= mostTouched }
	if stale() || chunk.Table.ID != to.ID {
		return nothing, s.Altered()
	}
	if err := s.reshape(to, chunk.Table); err != nil {
		return nil, err
	}
	if stale() {
		return nothing, nil
	}
	if to.Snapshot.Probe {
		return func() error {
			to.Snapshot, s.out.holding = nil, true
			return nil
		}, nil
	}
	n.shard = nil // the chunk's own rows touch nothing
	images := make([]image, 0, len(chunk.Rows))
	for _, row := range chunk.Rows {
		var rowBuf, keyBuf change.Row
		im, err := s.image(to, row, &rowBuf, &keyBuf)
		if err = cmp.Or(err, fits(to, &image{}, &im)); err != nil {
			return nil, err
		}
		if _, touched := n.touched[xxh3.Hash128(im.key)]; len(im.row) > 0 && !touched {
			images = append(images, im)
		}
	}
	return func() error {
		if err := s.route(to); err != nil {
			return err
		}
		c := change.Change{Op: change.Read, Schema: to.shape.Schema, Origin: to.origin}
		for i := range images {
			im := &images[i]
			c.Namespace, c.Key, c.After = im.namespace, im.key, im.row
			s.publish(&c, s.partition(to, im), bus.Free)
		}
		to.Emptied = to.Emptied && len(images) == 0
		if s.out.holding = true; chunk.Last || len(chunk.Rows) == 0 {
			to.Snapshot = nil
		} else {
			to.Snapshot.After = to.shape.Cursor(chunk.Rows[len(chunk.Rows)-1])
		}
		return nil
	}, nil
}

// obeyReloads starts the snapshots that have been ordered.
func (s *session) obeyReloads() error {
	for _, table := range s.at.Tables {
		order, err := state.Reloads.Get(s.View, table)
		if err != nil {
			return err
		}
		if order == nil || order.ID == s.at.Reloaded[table] {
			continue
		}
		s.change(func() {
			put(&s.at.Reloaded, table, order.ID)
			s.at.Clock = max(s.at.Clock, order.After)
			for to := range s.allShards {
				if to.Table == table {
					s.reload(to, state.Snapshot{Hold: order.After != 0})
				}
			}
		})
	}
	return nil
}
