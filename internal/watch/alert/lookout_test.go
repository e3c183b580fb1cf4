package alert

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/record"
)

func TestWhatCountsAsAStall(t *testing.T) {
	t.Parallel()
	const start, second = 1_767_607_200_000_000, 1_000_000
	stuckUntil := func(from, to int64) func(int64) int64 {
		return func(s int64) int64 {
			if s >= from && s < to {
				return from
			}
			return s
		}
	}
	hook, steadily := newReceiver(t), stuckUntil(0, 0)
	// The functions give each time by the seconds since the start.
	for name, c := range map[string]struct {
		file                       string
		through, checked, recorded func(int64) int64
		want                       []string
	}{
		"a row in its window":     {"window: 5m", steadily, stuckUntil(10, 310), steadily, nil},
		"a group within its time": {"invariants: {a: {within: 5m}, b: {}}", steadily, stuckUntil(10, 310), steadily, nil},
		"a match within its time": {"window: 4m\ninvariants: {a: {within: 4m}}", steadily, stuckUntil(10, 490), steadily, nil},
		"a row from the future":   {"window: 5m", steadily, stuckUntil(10, 500), steadily, []string{"a row is dated 2099", "moving again"}},
		"books that hang":         {"window: 5m", steadily, steadily, stuckUntil(10, 200), []string{"The books", "moving again"}},
		"a silent source":         {"", stuckUntil(10, 200), stuckUntil(10, 200), steadily, []string{"The safe point has stood", "moving again"}},
		"posts after a start":     {"inputs: {a: {http: true, lateness: 2m}}", stuckUntil(0, 121), stuckUntil(0, 121), steadily, nil},
		"posts that never come":   {"inputs: {a: {http: true, lateness: 2m}}", stuckUntil(0, 200), stuckUntil(0, 200), steadily, []string{"The safe point has stood", "moving again"}},
	} {
		r := newRig(t, c.file+"\nalerts: {webhook: {url: "+hook.url+", only: stalled}}")
		r.stop()
		began := time.Now()
		o := &outbox{channel: readChannels(r.Watch)[0], box: &box{}}
		d := &duty{Board: r.Board, lookout: newLookout(allowancesOf(r.Watch), began), outboxes: []*outbox{o}}
		for s := int64(0); s < 600; s += 20 {
			var batch bus.Batch
			board.Progressed.Put(&batch, "", &board.Progress{Through: start + c.through(s)*second, Checked: start + c.checked(s)*second, Why: "a row is dated 2099"})
			record.Recorded.Put(&batch, "", &record.Mark{Checked: start + min(c.recorded(s), c.checked(s))*second})
			must(t, r.rounds.Commit(t.Context(), &batch))
			must(t, r.Bus.Sync(t.Context()))
			must(t, d.look(t.Context(), began.Add(time.Duration(s)*time.Second)))
		}
		if !slices.EqualFunc(o.Pending.Notices, c.want, func(n notice, words string) bool { return strings.Contains(n.Detail, words) }) {
			t.Errorf("%s: %+v", name, o.Pending.Notices)
		}
	}
}
