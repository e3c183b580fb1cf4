package mysql

import (
	"errors"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/gtid"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
)

// ending is how a group of events ends.
type ending uint8

const (
	unfinished ending = iota
	committed
	rolledBack
	xaPrepared
	xaCommitted
	xaRolledBack
)

// transaction is the group of events under one GTID. Its rows are in the spool.
type transaction struct {
	open bool
	// fresh is false for one that was handed over before, and is read again only to find prepared rows.
	fresh bool
	// lone says that its first statement is its last.
	lone   bool
	ending ending
	offset int64
	time   int64

	xa    bool
	xid   string
	fault error // for which an XA transaction stops the source, if it commits

	savepoints          map[string]int64
	altered             bool
	replaced, truncated []source.Name
	rewritten           []rewrite
	markers             []string
}

type rewrite struct {
	table  source.Name
	column string
}

// skipped reports whether the rows are of no use.
func (t *transaction) skipped() bool { return !t.fresh && !t.xa || t.fault != nil }

var errOutside = errors.New("it belongs to no transaction")

func (f *follower) begin(h header, body []byte) error {
	if f.txn.open {
		return f.undecodable(errors.New("the transaction before it has no end"))
	}
	t, c := transaction{open: true, lone: true, offset: h.end - h.size, time: h.time * 1e6}, image.Cursor{Rest: body}
	var id gtid.GTID
	switch h.kind {
	case replication.MARIADB_GTID_EVENT:
		const standalone, preparedXA = 1, 64
		id = gtid.GTID{Number: c.Uint(8), Domain: uint32(c.Uint(4)), Server: h.server}
		flags := c.Int(1)
		t.lone, t.xa = flags&standalone != 0, flags&preparedXA != 0
	case replication.GTID_EVENT:
		const logicalClock, originalFollows = 17, 1 << 55
		c.Take(1)
		copy(id.Origin[:], c.Take(16))
		if id.Number = c.Uint(8); len(c.Rest) >= logicalClock+7 {
			c.Take(logicalClock)
			// A replica also has the time at which the primary committed, which is the same everywhere.
			if t.time = int64(c.Uint(7)); t.time&originalFollows != 0 {
				if t.time = int64(c.Uint(7)); t.time == 0 {
					t.time = h.time * 1e6
				}
			}
		}
	default:
		e, err := decodeTagged(body)
		if err != nil {
			return f.undecodable(err)
		}
		copy(id.Origin[:], e.SID)
		id.Tag, id.Number, t.time = e.Tag.String(), uint64(e.GNO), int64(e.OriginalCommitTimestamp)
	}
	if c.Short {
		return f.undecodable(image.ErrDamaged)
	}
	t.fresh = f.progress.Add(id)
	f.txn, f.mapped, f.flowing = t, f.mapped[:0], true
	f.spool.reset()
	return nil
}

// decodeTagged guards a decoder that trusts the lengths in its input.
func decodeTagged(body []byte) (e replication.GtidTaggedLogEvent, err error) {
	defer func() {
		if recover() != nil {
			err = image.ErrDamaged
		}
	}()
	err = e.Decode(body)
	return e, err
}

func (f *follower) end(how ending) error {
	if !f.txn.open {
		return f.undecodable(errOutside)
	}
	f.txn.ending = how
	return nil
}

// finish deals with a group whose last event has been read and checked.
func (f *follower) finish() error {
	t, rows := &f.txn, f.spool
	defer func() { t.open, t.ending = false, unfinished }()
	switch t.ending {
	case rolledBack:
		// Only what a table without transactions was given stays, and the server logs that apart.
		rows.reset()
		t.markers, t.fault = nil, nil
	case xaPrepared:
		if err := f.prepare(); err != nil {
			return err
		}
		rows, t.fault = f.spool, nil
	case xaCommitted, xaRolledBack:
		p := f.resolve(t.xid)
		if p != nil {
			defer p.rows.reset()
		}
		if t.ending == xaCommitted && t.fresh {
			if p == nil {
				return errUnprepared
			}
			rows, t.fault, f.rewinds = p.rows, p.fault, 0
		}
	}
	switch {
	case !t.fresh:
		return nil
	case t.fault != nil:
		return t.fault
	}
	return f.deliver(rows)
}

func (f *follower) deliver(rows *spool) error {
	// The three names share one string, which is all that a transaction allocates.
	t, text := &f.txn, f.progress.AppendLast(f.text[:0])
	id := len(text)
	text = appendPlace(text, f.at.file, t.offset)
	place := len(text)
	f.text = f.at.appendRest(f.progress.AppendSet(f.at.appendKind(text)))
	names := string(f.text)

	err := f.to.Begin(source.Txn{ID: names[:id], Position: names[id:place], Committed: t.time})
	for _, name := range t.replaced {
		if err == nil {
			err = f.to.Replaced(name)
		}
	}
	for _, r := range t.rewritten {
		if err == nil {
			err = f.to.Rewritten(r.table, r.column)
		}
	}
	if t.altered && err == nil {
		err = f.to.Altered()
	}
	for _, name := range t.truncated {
		if err == nil {
			err = f.to.Truncate(name)
		}
	}
	if err == nil {
		var failure error
		if err, failure = f.deliverRows(rows); failure != nil {
			return failure
		}
	}
	for _, payload := range t.markers {
		if err == nil {
			err = f.to.Marker(payload)
		}
	}
	if err == nil {
		f.last = source.Position(names[place:])
		err = f.to.Commit(f.last)
	}
	if f.refusal = err; err != nil {
		return err
	}
	return f.ctx.Err()
}

func (f *follower) deliverRows(rows *spool) (refusal, failure error) {
	for block, err := range rows.blocks {
		if err == nil {
			err = f.ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		for len(block) > 0 {
			var r record
			r, block = nextRecord(block)
			if err := f.to.Row(f.numbered[r.table], r.before, r.after); err != nil {
				return err, nil
			}
		}
	}
	return nil, nil
}
