package mysql

import (
	"errors"
	"fmt"
	"strings"
)

// errUnprepared is the commit of an XA transaction that was prepared before the place from which the log is being read.
var errUnprepared = errors.New("an XA transaction commits whose rows have not been read")

// prepared is an XA transaction that waits for its commit.
type prepared struct {
	rows  *spool
	fault error
	// from is a set after which the log has its rows, or "" if they need not be found again.
	from string
	turn int
}

// postpone keeps what is wrong with an XA transaction for its commit, which may never come.
func (f *follower) postpone(err error) error {
	if err != nil && f.txn.open && f.txn.xa && isStop(err) {
		f.txn.fault = err
		return nil
	}
	return err
}

func (f *follower) prepare() error {
	if f.txn.xid == "" {
		return f.undecodable(errors.New("it prepares a transaction that has no name"))
	}
	p := &prepared{fault: f.txn.fault, turn: f.prepares}
	if f.prepares++; f.spool.size() > 0 {
		if p.from = f.start; f.txn.fresh {
			p.from = f.done()
		}
	}
	if earlier := f.resolve(f.txn.xid); earlier != nil {
		earlier.rows.reset()
	}
	var err error
	if p.rows, err = f.spool.park(); f.at.from == "" {
		f.at.from = p.from
	}
	f.prepared[f.txn.xid] = p
	return err
}

// resolve takes a transaction out of those that wait, and lets the position move up to the oldest of the rest.
func (f *follower) resolve(xid string) *prepared {
	p := f.prepared[xid]
	if delete(f.prepared, xid); p != nil && p.from != "" && p.from == f.at.from {
		oldest := &prepared{turn: f.prepares}
		for _, other := range f.prepared {
			if other.from != "" && other.turn < oldest.turn {
				oldest = other
			}
		}
		f.at.from = oldest.from
	}
	return p
}

func (f *follower) forgetPrepared() {
	for _, p := range f.prepared {
		p.rows.reset()
	}
	clear(f.prepared)
	f.at.from = ""
}

// rewind moves the start back to that of a file: first the current one, and then twice as far each time.
// That finds a transaction which was prepared before the capture began, or before its table was wanted.
func (f *follower) rewind() error {
	st, err := f.server.state(f.ctx, f.facts)
	if err != nil {
		return err
	}
	files, err := f.server.logFiles(f.ctx)
	if err != nil {
		return err
	}
	at, err := f.server.fileOf(f.ctx, f.facts, files, f.done())
	if err != nil {
		return err
	}
	if searched := 1 << f.rewinds >> 1; searched > at {
		return f.stop(fmt.Sprintf("the XA transaction %s commits %s, but the part of the log in which it was prepared has been purged", f.txn.xid, f.place()), "")
	}
	f.start, err = f.server.setBefore(f.ctx, f.facts, files[max(at+1-1<<f.rewinds, 0)].name)
	f.start = strings.Trim(f.start+","+st.purged, ",")
	f.rewinds++
	return err
}
