package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/tieout/tieout/internal/stream/source"
)

func (d *database) Follow(ctx context.Context, after source.Position, to source.Receiver) error {
	from, err := d.parse(after)
	if err != nil {
		return err
	}
	l, from, err := d.attach(ctx, from)
	if err != nil {
		return d.explainLog(ctx, err)
	}
	defer l.close()
	defer context.AfterFunc(ctx, l.interrupt)()

	dec := newDecoder(catalogueAt{ctx, d}, d.prefix, from, to)
	for {
		message, err := l.next()
		if err != nil {
			return d.explainLog(ctx, err)
		}
		if err = dec.decode(message); err == nil {
			continue
		}
		if bad, ok := errors.AsType[*undecodable](err); ok {
			return source.Stopped(bad.problem, strings.TrimPrefix(bad.first+" "+source.Resync(d.Spec.Name), " "))
		}
		return err
	}
}

// attach starts the stream once it is sure to hold all that follows a position, which it returns on the server's own timeline.
func (d *database) attach(ctx context.Context, from position) (_ *link, _ position, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.patience)
	defer cancel()
	conn, err := d.dialReplication(ctx)
	if err != nil {
		return nil, from, err
	}
	defer func() { _ = conn.Close(ctx) }() // which does nothing once the link has it
	h, err := readHistory(ctx, conn)
	if err != nil {
		return nil, from, err
	}
	if problem := h.lacks(from); problem != "" {
		return nil, from, d.lost(problem)
	}
	from.timeline, from.began = h.now().timeline, h.now().began
	if err := d.slotHolds(ctx, from); err != nil {
		return nil, from, err
	}
	d.expect(from.edition)
	p, err := d.readPublication(ctx, d.pool)
	if err == nil {
		err = d.unaltered(p)
	}
	if err == nil {
		err = d.evict(ctx)
	}
	if err != nil {
		return nil, from, err
	}

	// Version 1 of the protocol sends a transaction only once it has committed, however large it is.
	command := fmt.Sprintf(`START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', messages 'true', publication_names %s)`,
		quote(d.slot), from.lsn, literal(quote(d.publication)))
	l, err := openLink(ctx, conn, command, d.patience)
	if err != nil {
		return nil, from, err
	}
	// The server would start from a later place without a word. Now that the slot is ours, it cannot move.
	if err := d.slotHolds(ctx, from); err != nil {
		l.close()
		return nil, from, err
	}
	l.report(func() pglogrepl.LSN {
		if p := d.acked.Load(); p != nil && p.system == from.system {
			return p.lsn
		}
		return 0
	})
	return l, from, nil
}

// explainLog tells the errors that will come again at the same place in the log from those that may pass.
func (d *database) explainLog(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, lasting := range []string{undefinedObject, undefinedFile, wrongState, dataException, limitExceeded, internalError} {
		if strings.HasPrefix(code(err), lasting) {
			return d.lost("the server cannot decode its log for the slot " + d.slot + ": " + d.connection.Scrub(err.Error()))
		}
	}
	return d.explain("follow the log", err)
}

// catalogueAt answers a decoder's questions from the database.
type catalogueAt struct {
	ctx context.Context
	d   *database
}

func (c catalogueAt) wanted(n source.Name) bool { return c.d.Wanted(n) }

func (c catalogueAt) typeOf(oid uint32, logged string) (*dataType, error) {
	t, err := c.d.types.find(c.ctx, c.d.pool, oid, logged)
	return t, c.d.explain("look up a type", err)
}

func (c catalogueAt) listed(oid uint32) *source.Table {
	if r := c.d.lastListed(oid); r != nil {
		return r.table
	}
	return nil
}

func (c catalogueAt) sawPartition(p partOf) {
	c.d.mu.Lock()
	defer c.d.mu.Unlock()
	c.d.logged[p] = true
}
