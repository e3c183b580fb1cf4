// Package store keeps one partition's state in Pebble. A round's writes are one batch.
package store

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"

	"github.com/tieout/tieout/internal/watch/job"
)

// Store is not for concurrent use.
type Store struct {
	db    *pebble.DB
	batch *pebble.Batch
	err   error
	// unlogged says that commits are durable only once they are flushed.
	unlogged bool
}

// Open makes the store if it is not there.
func Open(dir string, options *pebble.Options) (*Store, error) {
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	return &Store{db: db, batch: db.NewIndexedBatch(), unlogged: options.DisableWAL}, nil
}

// Err returns the first failure of a read or a write.
func (s *Store) Err() error { return s.err }

// Commit makes the writes so far durable.
func (s *Store) Commit() error { return s.commit(true) }

func (s *Store) commit(sync bool) error {
	if s.err != nil {
		return s.err
	}
	size := s.batch.Len()
	if s.err = s.batch.Commit(&pebble.WriteOptions{Sync: sync && !s.unlogged}); s.err != nil {
		return s.err
	}
	// Rounds are alike, and growing a batch copies it. Pebble keeps the bytes of a large one, and Reset only those of a small one.
	room := s.batch.Repr()
	if cap(room) < size || cap(room) > max(2*size, 1<<20) {
		room = make([]byte, 0, size+size/4)
	}
	s.batch.Reset()
	s.note(s.batch.SetRepr(append(room[:0], make([]byte, batchrepr.HeaderLen)...)))
	if sync && s.unlogged {
		s.note(s.db.Flush())
	}
	return s.err
}

// Abandon forgets the writes since the last commit.
func (s *Store) Abandon() { s.batch.Reset() }

// Close abandons what is not committed.
func (s *Store) Close() (err error) {
	if s.unlogged && s.err == nil {
		err = s.db.Flush()
	}
	return errors.Join(err, s.db.Close()) // the batch is not given back for reuse, since a log that failed may still be reading it
}

func (s *Store) note(err error) {
	if s.err == nil {
		s.err = err
	}
}

// Of returns the keys that go by a name.
func (s *Store) Of(name string) job.State {
	prefix := append([]byte(name), 0)
	return &keys{Store: s, prefix: prefix, buf: bytes.Clone(prefix)}
}

type keys struct {
	*Store
	prefix, buf []byte
}

func (k *keys) whole(key []byte) []byte {
	k.buf = append(k.buf[:len(k.prefix)], key...)
	return k.buf
}

func (k *keys) span(low, high []byte) (from, to []byte) {
	if from = bytes.Clone(k.whole(low)); high == nil {
		return from, job.After(k.prefix)
	}
	return from, bytes.Clone(k.whole(high))
}

func (k *keys) Get(key []byte) []byte {
	value, closer, err := k.batch.Get(k.whole(key))
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			k.note(err)
		}
		return nil
	}
	value = append([]byte{}, value...)
	k.note(closer.Close())
	return value
}

func (k *keys) Scan(low, high []byte, visit func(key, value []byte) bool) {
	from, to := k.span(low, high)
	it, err := k.batch.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		k.note(err)
		return
	}
	for ok := it.First(); ok && visit(it.Key()[len(k.prefix):], it.Value()); {
		ok = it.Next()
	}
	k.note(it.Close())
}

func (k *keys) Set(key, value []byte) { k.note(k.batch.Set(k.whole(key), value, nil)) }

func (k *keys) Delete(key []byte) { k.note(k.batch.Delete(k.whole(key), nil)) }

func (k *keys) DeleteRange(low, high []byte) {
	from, to := k.span(low, high)
	k.note(k.batch.DeleteRange(from, to, nil))
}
