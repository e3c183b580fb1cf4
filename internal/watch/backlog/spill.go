package backlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/store"
)

// spill is the changes that wait on disk. The earliest of them are always in memory, as a run.
type spill struct {
	dir     string
	log     *slog.Logger
	db      *pebble.DB // nil while there are none
	schemas map[change.SchemaID]*change.Schema
	origins origins
	count   int64
	serial  uint64
	from    []byte // no key is below it
}

func (s *spill) open(memory int64) (err error) {
	o := store.Options(nil, memory/8, s.log)
	o.DisableWAL, o.CacheSize, o.Levels[0].FilterPolicy, o.Levels[0].BlockSize = true, memory/3, nil, 32<<10
	s.schemas = map[change.SchemaID]*change.Schema{}
	s.db, err = pebble.Open(s.dir, o)
	return err
}

func (s *spill) remove() (err error) {
	if s.db != nil {
		err, s.db = s.db.Close(), nil
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// appendKey keeps the order of compare.
func (s *spill) appendKey(key []byte, e *entry) []byte {
	s.serial++
	key = append(append(binary.BigEndian.AppendUint64(key, uint64(e.time)), e.source...), 0)
	key = append(append(binary.BigEndian.AppendUint64(key, uint64(e.seq)), e.schema.Table...), 0)
	return binary.BigEndian.AppendUint64(key, s.serial)
}

// spillAll moves every run to disk.
func (b *Backlog) spillAll() error {
	s := &b.spill
	if s.db == nil {
		if err := s.open(b.options.Memory); err != nil {
			return err
		}
	}
	var key []byte
	for s.from = nil; len(b.runs) > 0; {
		batch := s.db.NewBatch()
		for ; len(b.runs) > 0 && batch.Len() < 1<<20; b.pop() {
			e := b.runs.first()
			key, s.schemas[e.schema.ID()] = s.appendKey(key[:0], e), e.schema
			s.count++
			_ = batch.Set(key, e.stored, nil) // only an indexed batch fails
		}
		if err := errors.Join(batch.Commit(pebble.NoSync), batch.Close()); err != nil {
			return err
		}
	}
	return b.unspill()
}

// unspill moves the earliest changes on disk to memory.
func (b *Backlog) unspill() error {
	s := &b.spill
	if s.count == 0 {
		return s.remove()
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: s.from})
	if err != nil {
		return err
	}
	r, next := &run{spilled: true}, []byte{0xff}
	for it.First(); it.Valid() && r.bytes <= b.options.Memory/32 && err == nil; it.Next() {
		var c change.Change
		stored := bytes.Clone(it.Value())
		var id change.SchemaID
		if id, err = change.SchemaOf(stored); err == nil {
			err = c.Load(stored, s.schemas[id])
		}
		r.entries, r.bytes = append(r.entries, s.origins.entryOf(&c, stored)), r.bytes+waitingBytes+int64(len(stored))
	}
	if it.Valid() {
		next = bytes.Clone(it.Key())
	}
	if err := errors.Join(err, it.Close(), s.db.DeleteRange(s.from, next, pebble.NoSync)); err != nil {
		return err
	}
	s.from, s.count = next, s.count-int64(len(r.entries))
	b.push(r)
	return nil
}
