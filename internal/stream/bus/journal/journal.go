// Package journal is the bus of a capture that has no Kafka: one SQLite file, which several processes may use.
//
// Every commit takes the next numbers of one sequence, and readers go by them, so a stream's
// records are delivered in the order of their commits whatever their partitions.
package journal

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

// pollPause is how long another process's commit may go unnoticed.
const pollPause = 25 * time.Millisecond

type journal struct {
	path, id  string
	db        *sql.DB
	retention time.Duration

	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	jobs chan *job
	// claimed lets the process remove old records. One that only reads changes nothing.
	claimed   atomic.Bool
	committed chan struct{}

	notes   bus.Notes
	syncing sync.Mutex
	seen    int64 // the sequence number up to which notes has been filled
	news    atomic.Pointer[chan struct{}]
}

// Open opens the journal in a folder, and makes it if need be. With no retention, it keeps everything.
func Open(ctx context.Context, dir string, retention time.Duration) (bus.Bus, error) {
	j := &journal{retention: retention, jobs: make(chan *job), committed: make(chan struct{}, 1)}
	j.life, j.end = context.WithCancelCause(context.Background())
	j.news.Store(new(make(chan struct{})))
	err := j.openFile(ctx, dir)
	if err == nil {
		err = j.Sync(ctx)
	}
	if err != nil {
		j.Close()
		return nil, j.explain(ctx, err)
	}
	j.running.Go(j.commitJobs)
	j.running.Go(j.watch)
	if retention > 0 {
		j.running.Go(j.retain)
	}
	return j, nil
}

func (j *journal) Close() {
	j.end(bus.ErrClosed)
	j.running.Wait()
	if j.db != nil {
		_ = j.db.Close() // every commit is durable already
	}
}

func (j *journal) Notes() *bus.Notes { return &j.notes }

func (j *journal) Sync(ctx context.Context) error {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	var head int64
	if err := j.db.QueryRow(`SELECT head FROM journal`).Scan(&head); err != nil || head == j.seen {
		return j.explain(ctx, err)
	}
	notes, err := j.notesAfter(j.seen)
	var lost int64
	if err == nil {
		err = j.db.QueryRow(`SELECT coalesce(max(lost_seq), 0) FROM streams`).Scan(&lost)
	}
	if err == nil && j.seen > 0 && j.seen < lost {
		// The process was suspended for longer than removals are kept, so whatever is not there has been removed.
		if notes, err = j.notesAfter(0); err == nil {
			for key := range j.notes.Under("") {
				if _, there := notes[key]; !there {
					notes[key] = nil
				}
			}
		}
	}
	if err == nil {
		j.notes.Put(notes)
		j.seen = head
		j.wakeReaders()
	}
	return j.explain(ctx, err)
}

func (j *journal) notesAfter(seq int64) (map[string][]byte, error) {
	var key string
	var value []byte
	var removed bool
	notes := map[string][]byte{}
	return notes, each(j.db, []any{&key, &value, &removed}, func() {
		if value == nil && !removed {
			value = []byte{}
		}
		notes[key] = value
	}, `SELECT key, value, value IS NULL FROM notes WHERE seq > ? ORDER BY seq`, seq)
}

func (j *journal) wakeReaders() { close(*j.news.Swap(new(make(chan struct{})))) }

// watch looks for commits on behalf of the notes and of all the process's readers.
func (j *journal) watch() {
	poll := time.NewTicker(pollPause)
	defer poll.Stop()
	for {
		select {
		case <-j.life.Done():
			return
		case <-j.committed:
		case <-poll.C:
		}
		if j.Sync(j.life) != nil {
			j.wakeReaders() // who meet the error for themselves
		}
	}
}

func (j *journal) Prepare(ctx context.Context, stream string, partitions int) error {
	return j.do(ctx, func(g *group) error {
		g.exec(`INSERT INTO streams (name, partitions) VALUES (?, ?)
			ON CONFLICT DO UPDATE SET partitions = max(partitions, excluded.partitions)`, stream, max(partitions, 1))
		if s := g.streams[stream]; s != nil {
			s.partitions = max(s.partitions, partitions)
		}
		return nil
	})
}
