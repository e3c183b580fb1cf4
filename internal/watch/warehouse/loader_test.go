package warehouse

import (
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// While b is made anew it has no safe points, and those of a go on. The streams overtake each other.
func TestNoLoadEndsWithinARebuild(t *testing.T) {
	b := jobtest.Table("b", "id integer key")
	wipe, row := change.Change{Op: change.Truncate, Schema: b, Time: 11}, jobtest.Change(b, 19, 0, nil, jobtest.Row("1"))
	type step struct {
		table   string
		safe    int64
		changes []change.Change
		want    int64
	}
	for name, c := range map[string]struct {
		b     mark
		steps []step
	}{
		"emptied":         {mark{Done: 5}, []step{{"a", 10, nil, 0}, {"b", 10, nil, 10}, {"b", 0, []change.Change{wipe}, 10}, {"b", 19, []change.Change{row}, 10}, {"a", 18, nil, 0}, {"b", 25, nil, 0}, {"a", 20, nil, 20}}},
		"in one delivery": {mark{Done: 5}, []step{{"a", 11, nil, 0}, {"b", 19, []change.Change{wipe, row}, 0}, {"a", 19, nil, 19}}},
		"loaded already":  {mark{Done: 19}, []step{{"a", 20, nil, 0}, {"b", 25, []change.Change{wipe, row}, 20}}},
		"filled at first": {mark{Stage: filling}, []step{{"a", 18, nil, 0}, {"b", 19, []change.Change{row}, 0}, {"a", 19, nil, 19}}},
	} {
		l := &loader{target: &target{}, safe: map[string]int64{}, marks: marks{Tables: map[string]mark{"a": {Done: c.b.Done}, "b": c.b}}}
		l.Tables = []string{"a", "b"}
		l.prepare()
		for i, s := range c.steps {
			batch := &feed.Batch{Changes: s.changes}
			if s.safe > 0 {
				batch.Safe = map[string]int64{s.table: s.safe}
			}
			if l.take(batch); l.point() != s.want {
				t.Errorf("%s: after step %d the point is %d, and not %d", name, i, l.point(), s.want)
			}
		}
	}
}
