package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/gtid"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
)

// follower is one call of Follow.
type follower struct {
	*shard
	ctx     context.Context
	server  *server
	facts   *facts
	to      source.Receiver
	refusal error // the receiver's

	// at.done is out of date: progress has it, and last is the latest position as text.
	at       position
	last     source.Position
	progress gtid.Progress
	// start is the set after which this connection began, and rewinds how often that has been moved back for one XA commit.
	start   string
	rewinds int

	events
	txn      transaction
	spool    *spool
	prepared map[string]*prepared
	prepares int

	shapes   map[string]*shape // by the bytes of their names
	mapped   []mapping         // for the current statement
	numbered []*source.Table
	rows     image.Decoder
	inflater image.Inflater
	indirect *indirect
	text     []byte
}

func (d *shard) Follow(ctx context.Context, after source.Position, to source.Receiver) error {
	at, err := parsePosition(after)
	if err != nil {
		return d.stop(err.Error(), "")
	}
	// What was chosen before the position was known may lack it.
	d.choosing.Lock()
	d.published.Store(&after)
	d.current.Store(nil)
	d.choosing.Unlock()

	d.catalogue.definitions.Add(1)
	d.catalogue.followers.Add(1)
	defer d.catalogue.followers.Add(-1)
	f := newFollower(ctx, d, at, to)
	defer f.close()
	err = d.onPrimary(ctx, "reading the log", func(s *server, facts *facts) error {
		f.server, f.facts = s, facts
		return f.run()
	})
	return cmp.Or(f.refusal, err)
}

func newFollower(ctx context.Context, d *shard, at position, to source.Receiver) *follower {
	return &follower{
		shard: d, ctx: ctx, to: to, at: at, last: at.text(),
		spool: &spool{folder: d.Scratch}, prepared: map[string]*prepared{}, shapes: map[string]*shape{},
	}
}

func (f *follower) close() {
	f.forgetPrepared()
	f.spool.reset()
	if f.zstd != nil {
		f.zstd.Close()
	}
}

// done returns the transactions that have been handed over.
func (f *follower) done() string {
	at, _ := parsePosition(f.last) // we wrote it
	return at.done
}

func (f *follower) run() error {
	st, err := f.server.state(f.ctx, f.facts)
	if err != nil {
		return err
	}
	if !f.facts.flavour.Within(st.purged, f.at.done) {
		return f.purged(fmt.Sprintf("it has dropped %s, and capture has read only %s", fault.Quote(st.purged), fault.Quote(f.at.done)))
	}
	files, err := f.server.logFiles(f.ctx)
	if err != nil {
		return err
	}
	if st.id == f.at.server {
		if err := f.checkPlace(files, st); err != nil {
			return err
		}
	}
	f.at.server, f.start = st.id, f.at.done
	if f.at.from != "" {
		// If that part of the log is gone, the transaction may yet be rolled back. Its commit would find that out.
		if at, err := f.server.fileOf(f.ctx, f.facts, files, f.at.from); err != nil {
			return err
		} else if at >= 0 && f.facts.flavour.Within(st.purged, f.at.from) {
			f.start = f.at.from
		}
	}
	for {
		if err := f.read(); !errors.Is(err, errUnprepared) {
			return err
		}
		if err := f.rewind(); err != nil {
			return err
		}
	}
}

// read follows the log from start, over one connection.
func (f *follower) read() (err error) {
	f.forgetPrepared()
	f.txn, f.summed = transaction{}, false
	if f.progress, err = f.facts.flavour.Resume(f.done(), f.start); err != nil {
		return f.stop("the position cannot be read: "+err.Error(), "")
	}
	in, err := f.server.dump(f.ctx, f.facts, f.at.server, f.start)
	if err != nil {
		return err
	}
	defer in.close()
	for err == nil {
		if err = in.next(); err == nil {
			err = f.event(in)
		}
		if f.flowing {
			in.silence = f.server.silence
		}
	}
	switch words := err.Error(); {
	case f.refusal == nil && in.failure != nil: // whatever it made of the event
		return in.failure
	case code(err) == gomysql.ER_ACCESS_DENIED_ERROR:
		return source.Stopped(fmt.Sprintf("%v will not send its log: %s", f.server, f.server.words(err)), runCheck)
	case code(err) != gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG, strings.Contains(words, "same server_uuid"):
		return err
	case strings.Contains(words, "purged"):
		return f.purged(f.server.words(err))
	}
	return f.stop(fmt.Sprintf("%v cannot send its log: %s", f.server, f.server.words(err)), "")
}

func (f *follower) purged(detail string) error {
	return f.stop(fmt.Sprintf("the log of %v has been purged of changes that were not captured: %s", f.server, detail),
		"raise binlog_expire_logs_seconds so that it does not happen again")
}

// idle looks whether the log is quiet because its server is no longer the primary.
func (f *follower) idle() error {
	ctx, cancel := context.WithTimeout(f.ctx, f.server.silence)
	defer cancel()
	st, err := f.server.state(ctx, f.facts)
	switch current := f.current.Load(); {
	case err != nil:
		return err
	case !st.writable:
		return errReadOnly
	case st.id != f.at.server, current != nil && current != f.server:
		return &fault.Error{Problem: fmt.Sprintf("another server has taken the place of %v", f.server)}
	}
	return nil
}
