package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/fault"
)

// mostTotals is the limit on the slices or buckets of one answer.
const mostTotals = 1 << 18

// Total sums up the changes timed from From up to To, or those of them in one bucket.
type Total struct {
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Bucket   *int      `json:"bucket,omitempty"`
	Count    int64     `json:"count"`
	Checksum Sum       `json:"checksum"`
	// Complete says that the safe point has passed them all, so the total is final.
	Complete bool `json:"complete"`
}

// Totals is an answer. It leaves out what has no changes.
type Totals struct {
	Extent
	Totals []Total `json:"totals"`
}

func (s *selection) total(part span, h head) Total {
	t := Total{From: timeOf(max(part.from, s.from)), Count: h.count, Checksum: h.sum}
	if to := min(part.to, s.to); to != s.to || !s.To.IsZero() {
		t.To, t.Complete = timeOf(to), to-1 <= s.safe
	}
	return t
}

// totals starts again if a slice expires meanwhile, which is no fault of a query for all that is kept.
func (x *Index) totals(ctx context.Context, q Query, sum func(*selection, *Totals) error) (answer *Totals, err error) {
	const tries = 5
	for range tries {
		answer = &Totals{Totals: []Total{}}
		err = x.read(ctx, q, func(s *selection) error {
			answer.Extent = s.extent
			return sum(s, answer)
		})
		if !errors.Is(err, errExpired) {
			break
		}
	}
	return answer, err
}

// Slices returns totals by time, in steps from 1970 on. A step of 0 is the capture's slice, for which no entry is read.
func (x *Index) Slices(ctx context.Context, q Query, step time.Duration) (*Totals, error) {
	width := cmp.Or(step.Microseconds(), x.width())
	if width < 0 {
		return nil, &fault.Error{Problem: "the step is negative", Mend: "give a length of time, such as 10s"}
	}
	found := map[int64]head{}
	add := func(more head) error {
		start := floor(more.first, width)
		h := found[start]
		h.add(more)
		if found[start] = h; len(found) > mostTotals {
			return &fault.Error{Problem: fmt.Sprintf("the answer would have more than %d slices", mostTotals), Mend: "give a longer step, or a shorter range"}
		}
		return nil
	}
	return x.totals(ctx, q, func(s *selection, answer *Totals) error {
		clear(found)
		stored, err := x.slices(ctx, q.Table, s.span)
		for _, h := range stored {
			switch {
			case err != nil:
			case s.byTimeAlone() && s.has(h.first) && s.has(h.last) && floor(h.first, width) == floor(h.last, width):
				err = add(h)
			default:
				err = x.scanSlice(ctx, s, h.slice, func(e *entry) error { return add(head{first: e.time, count: 1, sum: e.sum}) })
			}
		}
		for _, start := range slices.Sorted(maps.Keys(found)) {
			answer.Totals = append(answer.Totals, s.total(span{start, start + width}, found[start]))
		}
		return err
	})
}

// Buckets returns totals by the hash of the row's identity. To look into one, ask again with
// that one in the query, and a multiple of the number.
func (x *Index) Buckets(ctx context.Context, q Query, buckets int) (*Totals, error) {
	if buckets < 1 || buckets > mostTotals {
		return nil, &fault.Error{Problem: fmt.Sprintf("there cannot be %d buckets", buckets), Mend: fmt.Sprintf("ask for 1 to %d", mostTotals)}
	}
	return x.totals(ctx, q, func(s *selection, answer *Totals) error {
		found := make([]head, buckets)
		err := x.scan(ctx, s, func(e *entry) error {
			found[s.bucketer.of(e.key, buckets)].add(head{count: 1, sum: e.sum})
			return nil
		})
		for i, h := range found {
			if h.count > 0 {
				t := s.total(s.span, h)
				t.Bucket = &i
				answer.Totals = append(answer.Totals, t)
			}
		}
		return err
	})
}
