package journal

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/tieout/tieout/internal/stream/bus"
)

// groupJobs bounds how long a transaction keeps other processes from writing.
const groupJobs = 1024

// job is one caller's part of a transaction. If run returns an error, it has changed nothing.
type job struct {
	run  func(*group) error
	done chan error
}

// group is one transaction, and so one sync of the disk, for all the jobs that are waiting.
type group struct {
	tx         *sql.Tx
	head       int64
	streams    map[string]*stream
	statements map[string]*sql.Stmt
	// err is the file's first failure, which fails every job. Later statements do nothing.
	err error
}

// stream is a row of streams, which is written back once.
type stream struct {
	partitions          int
	safe, records, last int64
}

func (j *journal) do(ctx context.Context, run func(*group) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	work := &job{run, make(chan error, 1)}
	select {
	case j.jobs <- work:
	case <-j.life.Done():
		return bus.ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case err := <-work.done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (j *journal) commitJobs() {
	for {
		var jobs []*job
		select {
		case first := <-j.jobs:
			jobs = append(jobs, first)
		case <-j.life.Done():
			return
		}
		for more := true; more && len(jobs) < groupJobs; {
			select {
			case next := <-j.jobs:
				jobs = append(jobs, next)
			default:
				more = false
			}
		}
		refusals := make([]error, len(jobs))
		failure := j.explain(context.Background(), j.commit(jobs, refusals))
		for i, work := range jobs {
			work.done <- cmp.Or(failure, refusals[i])
		}
		select {
		case j.committed <- struct{}{}:
		default:
		}
	}
}

func (j *journal) commit(jobs []*job, refusals []error) error {
	tx, err := j.db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	g := &group{tx: tx, streams: map[string]*stream{}, statements: map[string]*sql.Stmt{}}
	g.get([]any{&g.head}, `SELECT head FROM journal`)
	for i, work := range jobs {
		refusals[i] = work.run(g)
	}
	for name, s := range g.streams {
		g.exec(`UPDATE streams SET safe = ?, records = ?, last_seq = ? WHERE name = ?`, s.safe, s.records, s.last, name)
	}
	if g.exec(`UPDATE journal SET head = ?`, g.next()); g.err != nil {
		return g.err
	}
	return tx.Commit()
}

func (g *group) next() int64 {
	g.head++
	return g.head
}

func (g *group) prepare(query string) *sql.Stmt {
	if g.err == nil && g.statements[query] == nil {
		g.statements[query], g.err = g.tx.Prepare(query)
	}
	return g.statements[query]
}

func (g *group) exec(query string, args ...any) {
	if statement := g.prepare(query); g.err == nil {
		_, g.err = statement.Exec(args...)
	}
}

// get reads one row, and reports whether there was one.
func (g *group) get(fields []any, query string, args ...any) bool {
	if statement := g.prepare(query); g.err == nil {
		err := statement.QueryRow(args...).Scan(fields...)
		if errors.Is(err, sql.ErrNoRows) {
			return false
		}
		g.err = err
	}
	return g.err == nil
}

// stream returns nil for one that has not been prepared.
func (g *group) stream(name string) *stream {
	if g.streams[name] == nil {
		s := new(stream)
		if g.get([]any{&s.partitions, &s.safe, &s.records, &s.last}, `SELECT partitions, safe, records, last_seq FROM streams WHERE name = ?`, name) {
			g.streams[name] = s
		}
	}
	return g.streams[name]
}
