package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// comparison holds what was found to the index, in fixed memory. Both sides are totalled into
// cells by the hash of the id. Only the entries of cells that differ are sorted, on disk, and paired.
type comparison struct {
	*Index
	*selection
	found  spool
	report Report
	tell   func(Finding) error
	// What is missing, and was published before this time, was taken by retention.
	expiredBefore int64
}

const cells = 1 << 20

type balance struct {
	count int64
	sum   Sum
}

func cellOf(e *entry) uint64 {
	return xxh3.HashStringSeed(e.source, uint64(e.time)*0x9e3779b97f4a7c15+uint64(e.seq)) % cells
}

// compare has gather fill the spool, and lower the end of the selection if it must.
func (x *Index) compare(ctx context.Context, q Query, tell func(Finding) error, gather func(*comparison) error) (_ *Report, err error) {
	c := &comparison{Index: x, tell: tell}
	if c.selection, err = x.selection(ctx, q); err != nil {
		return nil, err
	}
	if c.found.file, err = disk.Temporary(); err != nil {
		return nil, err
	}
	defer c.found.file.Discard()
	if c.safe == 0 {
		c.note("the index has no safe point yet")
	} else if !q.To.IsZero() && c.to > c.safe+1 {
		c.note("the index's safe point is before the end of the range")
	}
	if c.to = min(c.to, c.safe+1); c.safe > 0 && c.from < c.to {
		if err := gather(c); err != nil {
			return nil, err
		}
		if err := c.reconcile(ctx); err != nil {
			return nil, err
		}
	}
	r := &c.report
	if r.Extent = c.extent; c.from < c.to {
		r.From, r.Through = timeOf(c.from), timeOf(c.to-1)
	}
	if r.KeptFrom.After(q.From) {
		c.note("the slices before %s have expired", spell(r.KeptFrom))
	}
	if r.Expired > 0 {
		c.note("retention has taken %d changes published before %s from the stream, and they are not counted as missing", r.Expired, spell(timeOf(c.expiredBefore)))
	}
	if r.DamagedBlocks > 0 {
		c.note("%s", r.damage())
	}
	return r, nil
}

func (c *comparison) note(text string, args ...any) {
	c.report.Notes = append(c.report.Notes, fmt.Sprintf(text, args...))
}

func (c *comparison) damaged(where string, cause error) error {
	c.report.Damaged++
	return c.tell(Finding{Kind: Damaged, Detail: where + ": " + cause.Error()})
}

// both visits the selected entries of the index, and then those that were found.
func (c *comparison) both(ctx context.Context, visit func(e *entry, found bool) error) error {
	if err := c.scan(ctx, c.selection, func(e *entry) error { return visit(e, false) }); err != nil {
		return err
	}
	return c.found.scan(ctx, func(e *entry) error {
		if !c.wants(e) {
			return nil
		}
		return visit(e, true)
	})
}

func (c *comparison) reconcile(ctx context.Context) error {
	balances := make([]balance, cells)
	err := c.both(ctx, func(e *entry, found bool) error {
		if b := &balances[cellOf(e)]; found {
			b.count, b.sum = b.count-1, b.sum-e.sum
			c.report.Found++
		} else {
			b.count, b.sum = b.count+1, b.sum+e.sum
			c.report.Indexed++
		}
		return nil
	})
	if err != nil || !slices.ContainsFunc(balances, func(b balance) bool { return b != balance{} }) {
		return err
	}
	// A database with no name is a scratch file, which lasts as long as its connection.
	scratch, err := sql.Open("sqlite", "")
	if err != nil {
		return scratchFault(err)
	}
	defer func() { _ = scratch.Close() }()
	tx, err := scratch.BeginTx(ctx, nil)
	if err != nil {
		return scratchFault(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := c.setAside(ctx, tx, balances); err != nil {
		return err
	}
	// A slice that expired meanwhile must not make its changes look extra.
	now, err := c.Index.selection(ctx, c.Query)
	if err != nil {
		return err
	}
	c.from, c.extent.KeptFrom = now.from, now.extent.KeptFrom
	return c.pair(ctx, tx)
}

func scratchFault(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return &fault.Error{Problem: "cannot sort the differences: " + err.Error(), Mend: "set TMPDIR to a folder with room, or verify a shorter range", Cause: err}
}

func (c *comparison) setAside(ctx context.Context, tx *sql.Tx, balances []balance) error {
	if _, err := tx.ExecContext(ctx, `CREATE TABLE suspects (time, source, seq, found, op, key, checksum, published)`); err != nil {
		return scratchFault(err)
	}
	insert, err := tx.PrepareContext(ctx, `INSERT INTO suspects VALUES (?, ?, ?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return scratchFault(err)
	}
	return c.both(ctx, func(e *entry, found bool) error {
		if balances[cellOf(e)] == (balance{}) {
			return nil
		}
		_, err := insert.Exec(e.time, e.source, e.seq, found, int64(e.op), []byte(e.key), int64(e.sum), e.published)
		return scratchFault(err)
	})
}

// pair takes the suspects an id at a time, with the entry of the index first.
func (c *comparison) pair(ctx context.Context, tx *sql.Tx) (stopped error) {
	var e, indexed entry
	var found bool
	var sum int64
	var p pairing
	err := each(ctx, tx, `SELECT time, source, seq, found, op, key, checksum, published FROM suspects WHERE time >= ? ORDER BY time, source, seq, found`,
		[]any{c.from}, []any{&e.time, &e.source, &e.seq, &found, &e.op, (*[]byte)(&e.key), &sum, &e.published}, func() error {
			e.sum = Sum(sum)
			if !found || e.time != indexed.time || e.seq != indexed.seq || e.source != indexed.source {
				if stopped = c.settle(&p); stopped != nil {
					return stopped
				}
			}
			switch {
			case !found:
				indexed, p.indexed = e, &indexed
			case p.indexed == nil:
				stopped = c.extra(&e, "the index does not have it")
			case e.sum == indexed.sum && p.matched:
				c.report.Repeated++
				stopped = c.extra(&e, "it is a repeat")
			case e.sum == indexed.sum:
				p.matched = true
			case p.other == nil:
				p.other = new(e)
			default:
				stopped = c.extra(&e, sharesID)
			}
			return stopped
		})
	switch {
	case stopped != nil:
		return stopped
	case err != nil:
		return scratchFault(err)
	}
	return c.settle(&p)
}

const sharesID = "it has the id of another change"

// pairing is what has been seen of one id.
type pairing struct {
	indexed *entry
	matched bool
	other   *entry // the first that was found with another checksum
}

func (c *comparison) settle(p *pairing) error {
	seen := *p
	*p = pairing{}
	switch {
	case seen.indexed == nil, seen.matched && seen.other == nil:
		return nil
	case seen.matched:
		return c.extra(seen.other, sharesID)
	case seen.other != nil:
		c.report.Altered++
		was, is := seen.indexed.shown(c.Table), seen.other.shown(c.Table)
		detail := fmt.Sprintf("its checksum is %v, and should be %v", is.Checksum, was.Checksum)
		if is.row() != was.row() {
			now, _, _ := strings.Cut(is.row(), ", at "+spell(is.Time))
			detail += "; it now reads as " + now
		}
		return c.tell(Finding{Kind: Altered, Entry: &was, Found: is.Checksum, Detail: detail})
	case seen.indexed.published < c.expiredBefore:
		c.report.Expired++
		return nil
	}
	c.report.Missing++
	return c.tell(Finding{Kind: Missing, Entry: new(seen.indexed.shown(c.Table))})
}

func (c *comparison) extra(e *entry, why string) error {
	c.report.Extra++
	return c.tell(Finding{Kind: Extra, Entry: new(e.shown(c.Table)), Detail: why})
}
