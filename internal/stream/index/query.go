package index

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// Query chooses changes of one table.
type Query struct {
	Table string
	// From is the first time that counts, and To the first that does not. A zero one is no limit.
	From, To time.Time
	// Buckets, unless it is 0, keeps the rows for which BucketOf gives Bucket.
	Buckets, Bucket int
	// Key, unless it is empty, keeps one row: its values in the key's order, with bytes in base64.
	// Without Namespace, that is the row of every namespace.
	Key       []string
	Namespace string
}

// Extent is the time of which the index knows, for one table.
type Extent struct {
	Table string `json:"table"`
	// KeptFrom is zero if no slice has expired, and Safe if there is no safe point yet.
	KeptFrom time.Time `json:"kept_from,omitzero"`
	Safe     time.Time `json:"safe,omitzero"`
	// DamagedBlocks counts records of the index's own stream that could not be read.
	DamagedBlocks int64 `json:"damaged_blocks,omitempty"`
}

// span is the times from one up to another.
type span struct{ from, to int64 }

func (s span) has(time int64) bool { return s.from <= time && time < s.to }

func timeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// selection is a checked query, cut to what the index keeps.
type selection struct {
	Query
	span
	extent   Extent
	safe     int64
	key      change.Row
	bucketer bucketer
}

func (x *Index) selection(ctx context.Context, q Query) (*selection, error) {
	s := &selection{Query: q, span: span{0, math.MaxInt64}, key: change.RowOf(q.Key...)}
	if !q.To.IsZero() {
		s.to = q.To.UnixMicro()
	}
	switch {
	case q.Buckets < 0 || q.Bucket < 0 || q.Bucket >= max(q.Buckets, 1):
		return nil, &fault.Error{Problem: fmt.Sprintf("there is no bucket %d among %d", q.Bucket, q.Buckets), Mend: "count buckets from 0"}
	case !q.To.IsZero() && !q.From.Before(q.To):
		return nil, &fault.Error{Problem: "the range of time does not end after it starts", Mend: "give the earlier time first"}
	}
	var keptFrom int64
	err := x.db.QueryRowContext(ctx, `SELECT safe, kept_from, damaged FROM tieout_index_tables WHERE capture = $1 AND name = $2`,
		x.capture.Name, q.Table).Scan(&s.safe, &keptFrom, &s.extent.DamagedBlocks)
	if errors.Is(err, sql.ErrNoRows) {
		var names []string
		for _, t := range x.capture.Tables {
			names = append(names, t.Name)
		}
		e := &fault.Error{Problem: "the checksum index has no table " + fault.Quote(q.Table), Mend: "name a logical table that the capture has run with"}
		if guess := fault.DidYouMean(q.Table, names); guess != "" && x.capture.Table(q.Table) == nil {
			e.Mend = guess
		}
		return nil, e
	}
	s.from = max(q.From.UnixMicro(), keptFrom)
	s.extent.Table, s.extent.KeptFrom, s.extent.Safe = q.Table, timeOf(keptFrom), timeOf(s.safe)
	return s, x.explain(err)
}

// byTimeAlone reports whether the totals of a slice can stand for its entries.
func (s *selection) byTimeAlone() bool { return s.Buckets == 0 && len(s.Key) == 0 && s.Namespace == "" }

func (s *selection) wants(e *entry) bool {
	if !s.has(e.time) || s.Buckets > 0 && s.bucketer.of(e.key, s.Buckets) != s.Bucket {
		return false
	}
	namespace, key := e.key.Next()
	// A truncation may have removed any row, so it is part of every history.
	return e.op == change.Truncate || (s.Namespace == "" || s.Namespace == string(namespace)) && (len(s.key) == 0 || bytes.Equal(key, s.key))
}

// slices returns the stored slices that have entries about a span, in order.
func (x *Index) slices(ctx context.Context, table string, s span) (all []head, err error) {
	var h head
	var sum int64
	err = each(ctx, x.db, `SELECT slice, first_time, last_time, changes, checksum FROM tieout_index_slices
		WHERE capture = $1 AND name = $2 AND last_time >= $3 AND first_time < $4 ORDER BY slice`,
		[]any{x.capture.Name, table, s.from, s.to}, []any{&h.slice, &h.first, &h.last, &h.count, &sum}, func() error {
			h.sum = Sum(sum)
			all = append(all, h)
			return nil
		})
	return all, x.explain(err)
}

// scanSlice visits the selected entries of a stored slice. It returns the visitor's error as it is.
func (x *Index) scanSlice(ctx context.Context, s *selection, slice int64, visit visitor) (stopped error) {
	var blocks sql.RawBytes
	err := each(ctx, x.db, `SELECT blocks FROM tieout_index_blocks
		WHERE capture = $1 AND name = $2 AND slice = $3 AND first_time < $4 AND last_time >= $5 ORDER BY first_time`,
		[]any{x.capture.Name, s.Table, slice, s.to, s.from}, []any{&blocks}, func() error {
			if change.Row(blocks).Count() < 0 {
				return errDamaged
			}
			for _, block := range change.Row(blocks).Cells(nil) {
				if err := eachEntry(block, func(e *entry) error {
					if s.wants(e) {
						stopped = visit(e)
					}
					return stopped
				}); err != nil {
					return err
				}
			}
			return nil
		})
	if stopped != nil {
		return stopped
	}
	return x.explain(err)
}

func (x *Index) scan(ctx context.Context, s *selection, visit visitor) error {
	slices, err := x.slices(ctx, s.Table, s.span)
	for _, h := range slices {
		if err == nil {
			err = x.scanSlice(ctx, s, h.slice, visit)
		}
	}
	return err
}

var errExpired = errors.New("expired while it was read")

// read gives a selection to answer, and fails if part of it expired meanwhile, since the answer may then lack some of a slice.
func (x *Index) read(ctx context.Context, q Query, answer func(*selection) error) error {
	s, err := x.selection(ctx, q)
	if err != nil {
		return err
	}
	if err := answer(s); err != nil {
		return err
	}
	now, err := x.selection(ctx, q)
	if err == nil && now.from > s.from {
		return &fault.Error{Problem: "a slice of " + q.Table + " expired while it was read", Mend: "ask again, from a later time", Cause: errExpired}
	}
	return err
}
