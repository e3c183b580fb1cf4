package store

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tieout/tieout/internal/fault"
)

// format starts the stamp, and covers the layout of keys.
const format = 1

// No name is empty, so all keys but the stamp's lie from firstKey up to lastKey.
var stampKey, firstKey, lastKey = []byte{0}, []byte{1}, []byte{0xff}

// Stamp says which writes a store has. It is zero for a new one.
type Stamp struct {
	History uint64 // tells a watch from an earlier one of its name
	Round   int64  // the last that wrote
	Offset  int64  // after that round's writes, in their log
}

// Stamp returns the last one committed.
func (s *Store) Stamp() (stamp Stamp, err error) {
	value, closer, err := s.db.Get(stampKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return stamp, nil
	} else if err != nil {
		return stamp, err
	}
	if len(value) == 0 || value[0] != format {
		return stamp, errors.Join(&fault.Error{Problem: "a later release wrote the watch's state", Mend: "upgrade Tieout"}, closer.Close())
	}
	_, err = binary.Decode(value[1:], binary.BigEndian, &stamp)
	return stamp, errors.Join(err, closer.Close())
}

// Writes returns those since the last commit, for Redo, or nil. They last until the next write.
func (s *Store) Writes() []byte {
	if s.batch.Empty() {
		return nil
	}
	return s.batch.Repr()
}

// CommitAs commits with a stamp. Without sync, a crash may lose the latest commits, each as a whole.
func (s *Store) CommitAs(stamp Stamp, sync bool) error {
	value, err := binary.Append([]byte{format}, binary.BigEndian, stamp)
	s.note(errors.Join(err, s.batch.Set(stampKey, value, nil)))
	return s.commit(sync)
}

// Redo repeats what Writes or Sweep returned.
func (s *Store) Redo(writes []byte) {
	if len(writes) > 0 {
		var b pebble.Batch
		if s.note(b.SetRepr(writes)); s.err == nil {
			s.note(s.batch.Apply(&b, nil))
		}
	}
}

// Clear removes every key, with the next commit.
func (s *Store) Clear() { s.note(s.batch.DeleteRange(firstKey, lastKey, nil)) }

// Sweep returns about some bytes of what is committed, as writes. It starts at a key, or with nil at the first, and next is nil after the last.
func (s *Store) Sweep(from []byte, size int) (writes, next []byte, err error) {
	if from == nil {
		from = firstKey
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: from})
	if err != nil {
		return nil, nil, err
	}
	b := s.db.NewBatchWithSize(size + size/8)
	for it.First(); it.Valid() && b.Len() < size && err == nil; it.Next() {
		err = b.Set(it.Key(), it.Value(), nil)
	}
	if it.Valid() {
		next = bytes.Clone(it.Key())
	}
	return b.Repr(), next, errors.Join(err, it.Close())
}
