package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/spec"
)

// File moves entries from the bus to the index, each exactly once, and expires old slices.
// It runs until an error or the end of the context. After a later call, it fails with bus.ErrFenced.
func File(ctx context.Context, r *connect.Resolver, c *spec.Capture, b bus.Bus) error {
	x, err := connectTo(r, c, true)
	if err != nil {
		return err
	}
	defer x.Close()
	f, err := x.claim(ctx)
	if err != nil {
		return x.explain(err)
	}
	if err = f.follow(ctx, b, bus.Beginning); errors.Is(err, bus.ErrExpired) {
		if err = x.explain(f.startAfresh(ctx, err)); err == nil {
			err = f.follow(ctx, b, bus.Oldest)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// filer is the one writer of an index.
type filer struct {
	*Index
	epoch    int64
	position bus.Position
	expired  time.Time // when it last looked for slices to expire
}

func (x *Index) claim(ctx context.Context) (*filer, error) {
	if err := x.create(ctx); err != nil {
		return nil, err
	}
	f := &filer{Index: x}
	return f, x.transact(ctx, func(tx *sql.Tx) error {
		var found int
		err := tx.QueryRowContext(ctx, `INSERT INTO tieout_index VALUES ($1, $2, 1, '')
			ON CONFLICT (capture) DO UPDATE SET epoch = tieout_index.epoch + 1 RETURNING format, epoch, position`,
			x.capture.Name, format).Scan(&found, &f.epoch, &f.position)
		if err == nil && found > format {
			return laterFormat(found)
		}
		for _, t := range x.capture.Tables {
			if err == nil {
				_, err = tx.ExecContext(ctx, `INSERT INTO tieout_index_tables VALUES ($1, $2, 0, 0, 0) ON CONFLICT DO NOTHING`, x.capture.Name, t.Name)
			}
		}
		return err
	})
}

// commit stores an effect with the position that it leads to, unless there is a later owner.
func (f *filer) commit(ctx context.Context, position bus.Position, effect func(*sql.Tx) error) error {
	err := f.transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `UPDATE tieout_index SET position = $1 WHERE capture = $2 AND epoch = $3 RETURNING epoch`,
			string(position), f.capture.Name, f.epoch).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("the checksum index: %w", bus.ErrFenced)
		} else if err != nil {
			return err
		}
		return effect(tx)
	})
	if err == nil {
		f.position = position
	}
	return err
}

func (f *filer) follow(ctx context.Context, b bus.Bus, since int64) error {
	from := bus.Start{Position: f.position, Since: since, Salvage: true}
	for _, t := range f.capture.Tables {
		from.Streams = append(from.Streams, Stream(t.Name))
	}
	reader, err := b.Read(ctx, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		d, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		if err := f.commit(ctx, reader.Position(), func(tx *sql.Tx) error { return f.file(ctx, tx, d) }); err != nil {
			return f.explain(err)
		}
		if err := f.expire(ctx); err != nil {
			return f.explain(err)
		}
	}
}

// bundle is blocks of one slice, which share a row.
type bundle struct {
	head
	blocks change.Row
}

type sliceName struct {
	table string
	start int64
}

func (f *filer) file(ctx context.Context, tx *sql.Tx, d *bus.Delivery) error {
	bundles := map[sliceName]*bundle{}
	for _, r := range d.Records {
		table := strings.TrimSuffix(r.Stream, streamSuffix)
		h, err := headOf(r.Value)
		if errors.Is(err, errDamaged) { // to stop here would cost all later entries too, so every answer tells of it
			_, err = tx.ExecContext(ctx, `UPDATE tieout_index_tables SET damaged = damaged + 1 WHERE capture = $1 AND name = $2`, f.capture.Name, table)
		} else if err == nil {
			name := sliceName{table, h.slice}
			if bundles[name] == nil {
				bundles[name] = &bundle{}
			}
			b := bundles[name]
			b.add(h)
			if b.blocks = change.Append(b.blocks, r.Value); len(b.blocks) >= blockBytes {
				err = f.store(ctx, tx, table, b)
			}
		}
		if err != nil {
			return err
		}
	}
	for name, b := range bundles {
		if err := f.store(ctx, tx, name.table, b); err != nil {
			return err
		}
	}
	for stream, safe := range d.Safe {
		_, err := tx.ExecContext(ctx, `UPDATE tieout_index_tables SET safe = $1 WHERE capture = $2 AND name = $3 AND safe < $1`,
			safe, f.capture.Name, strings.TrimSuffix(stream, streamSuffix))
		if err != nil {
			return err
		}
	}
	return nil
}

// store empties a bundle into its slice.
func (f *filer) store(ctx context.Context, tx *sql.Tx, table string, b *bundle) error {
	if b.count == 0 {
		return nil
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO tieout_index_blocks VALUES ($1, $2, $3, $4, $5, $6)`, f.capture.Name, table, b.slice, b.first, b.last, []byte(b.blocks))
	if err != nil {
		return err
	}
	// SQL will not add with overflow.
	total, sum := head{slice: b.slice}, int64(0)
	err = tx.QueryRowContext(ctx, `SELECT first_time, last_time, changes, checksum FROM tieout_index_slices WHERE capture = $1 AND name = $2 AND slice = $3`,
		f.capture.Name, table, b.slice).Scan(&total.first, &total.last, &total.count, &sum)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	total.sum = Sum(sum)
	total.add(b.head)
	*b = bundle{blocks: b.blocks[:0]}
	_, err = tx.ExecContext(ctx, `INSERT INTO tieout_index_slices VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (capture, name, slice) DO UPDATE SET first_time = $4, last_time = $5, changes = $6, checksum = $7, filed = $8`,
		f.capture.Name, table, total.slice, total.first, total.last, total.count, int64(total.sum), f.now().UnixMicro())
	return err
}
