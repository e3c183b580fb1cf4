package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

const (
	// firstPage is the rows asked for before their size is known. A result cannot be cut short, so what is not used is wasted.
	firstPage    = 32
	keysPerQuery = 256
)

func (d *shard) Read(ctx context.Context, r source.Range) (chunk *source.Chunk, err error) {
	err = d.onPrimary(ctx, "reading "+r.Name.String(), func(s *server, f *facts) error {
		if f.mariadb {
			if err := s.settle(ctx); err != nil {
				return err
			}
		}
		tx, err := s.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // it wrote nothing
		t, err := s.pin(ctx, tx, f, r.Name)
		if chunk = (&source.Chunk{Last: true}); t == nil {
			return err
		}
		chunk.Table = t.Table
		sc, err := newScan(tx, t, r.Key, chunk)
		switch {
		case err != nil:
			return err
		case len(r.Keys) > 0:
			return sc.pick(ctx, r.Keys)
		}
		return sc.pages(ctx, r)
	})
	if err != nil {
		return nil, err
	}
	return chunk, nil
}

// settle gives prepared transactions a moment to end. Other commits become visible in the order of
// the log, but MariaDB logs XA COMMIT first and shows its rows just after, and lists it as prepared meanwhile.
func (s *server) settle(ctx context.Context) error {
	waiting, err := ask(ctx, s.pool, "XA RECOVER")
	for pause := time.Millisecond; err == nil && len(waiting) > 0 && pause < 200*time.Millisecond; pause *= 2 {
		time.Sleep(pause)
		var now [][]string
		now, err = ask(ctx, s.pool, "XA RECOVER")
		waiting = slices.DeleteFunc(waiting, func(xid []string) bool {
			return !slices.ContainsFunc(now, func(other []string) bool { return slices.Equal(xid, other) })
		})
	}
	return err
}

// pin describes a table, or returns nil if it is not there. Any query keeps its columns as they are until the transaction ends.
func (s *server) pin(ctx context.Context, tx *sql.Tx, f *facts, name source.Name) (*table, error) {
	var primary bool
	switch err := tx.QueryRowContext(ctx, "SELECT "+writable+", COUNT(*) FROM "+quoteTable(name)+" WHERE FALSE").Scan(&primary, new(int)); {
	case among(err, missing):
		return nil, nil
	case err != nil:
		return nil, err
	case !primary:
		return nil, errReadOnly
	}
	tables, err := describe(ctx, tx, name.Space, []string{name.Table})
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	t := tables[0]
	if t.unfit != "" {
		return nil, stopFor(t.finding())
	}
	for i, c := range t.Columns {
		if c.Kind == change.Text {
			if t.stored[i].charset, err = s.charset(ctx, f, t.stored[i].charsetName); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (sc *scan) pick(ctx context.Context, keys []change.Row) error {
	seen := map[string]bool{} // a collation may match one row to several keys
	for some := range slices.Chunk(keys, keysPerQuery) {
		condition, err := sc.matching(sc.places, some)
		if err != nil {
			return err
		}
		err = sc.query(ctx, condition, "", func(row change.Row, _ bool) bool {
			if key := string(change.Pick(nil, row, sc.places)); !seen[key] {
				seen[key], sc.chunk.Rows = true, append(sc.chunk.Rows, row)
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pages fills the chunk. It ends only at a row whose key leads back to the stored one, since the next chunk starts from that.
func (sc *scan) pages(ctx context.Context, r source.Range) error {
	var order []string
	for _, at := range sc.places {
		order = append(order, "t."+quote(sc.Columns[at].Name))
	}
	if r.Rows <= 0 {
		r.Rows = math.MaxInt32
	}
	if r.Bytes <= 0 {
		r.Bytes = math.MaxInt
	}
	c, bytes := sc.chunk, 0
	for after, limit := r.After, firstPage; ; {
		condition, err := sc.following(sc.places, after)
		if err != nil {
			return source.Stopped("a snapshot cannot go on from "+err.Error(), "take the snapshot again, or give the table another key")
		}
		before, sure, full := len(c.Rows), len(c.Rows), false
		err = sc.query(ctx, condition, fmt.Sprintf(" ORDER BY %s LIMIT %d", strings.Join(order, ", "), limit), func(row change.Row, exact bool) bool {
			if full = sure == len(c.Rows) && (sure >= r.Rows || bytes > r.Bytes); !full {
				if c.Rows, bytes = append(c.Rows, row), bytes+len(row); exact {
					sure = len(c.Rows)
				}
			}
			return !full
		})
		if c.Last = !full; err != nil || full || len(c.Rows)-before < limit {
			return err
		}
		for _, row := range c.Rows[sure:] {
			bytes -= len(row)
		}
		if c.Rows = c.Rows[:sure]; sure == before {
			limit *= 2
			continue
		}
		after = change.Pick(nil, c.Rows[sure-1], sc.places)
		limit = 1 + max(0, min(r.Rows-sure, 16*sure+firstPage, (r.Bytes-bytes)/(bytes/sure)+1))
	}
}

func newScan(tx *sql.Tx, t *table, key []string, chunk *source.Chunk) (*scan, error) {
	sc := &scan{table: t, tx: tx, chunk: chunk}
	for _, name := range key {
		at := change.Find(t.Columns, name)
		if at < 0 || t.Columns[at].Kind == change.JSON {
			return nil, source.Stopped(fmt.Sprintf("%v has no column %s that can order its rows", t.Name, fault.Quote(name)), "set key to columns that are unique together")
		}
		sc.places = append(sc.places, at)
	}
	if len(key) == 0 {
		return nil, source.Stopped(fmt.Sprintf("%v has no key by which to read it", t.Name), "give it a primary key, or set key")
	}
	return sc, nil
}
