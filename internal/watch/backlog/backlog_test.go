package backlog_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

func TestChoose(t *testing.T) {
	type offer = backlog.Offer
	safe := func(a, b int64) map[string]int64 { return map[string]int64{"a": a, "b": b} }
	at := func(time int64) *backlog.Mark { return &backlog.Mark{Time: time, Source: "db", Seq: 7} }
	whole := func(time int64) backlog.Cut { return backlog.Cut{Mark: backlog.End(time), Through: time} }
	// The last whole round was through 10.
	for name, c := range map[string]struct {
		offers []*offer
		newest int64
		want   backlog.Cut
	}{
		"the least point":        {[]*offer{{Safe: safe(30, 40)}, {Safe: safe(25, 20)}}, 10, whole(20)},
		"a stall":                {[]*offer{{Safe: safe(10, 40), First: at(11)}}, 10, backlog.Cut{}},
		"a backlog":              {[]*offer{{Safe: safe(90, 90), Reach: at(50)}, {Safe: safe(90, 90), Reach: at(30)}}, 10, whole(29)},
		"a large transaction":    {[]*offer{{Safe: safe(90, 90), First: at(11), Reach: at(11)}}, 10, backlog.Cut{Mark: *at(11)}},
		"the rest of it":         {[]*offer{{Safe: safe(90, 90), First: at(30), Reach: at(30)}}, 30, backlog.Cut{Mark: *at(30)}},
		"up to a snapshot":       {[]*offer{{Safe: safe(90, 50), Gaps: []backlog.Gap{{From: 20, To: 40}}}, {Gaps: []backlog.Gap{{From: 30, To: 60}}}}, 10, whole(20)},
		"within a snapshot":      {[]*offer{{Safe: safe(90, 50), First: at(21), Gaps: []backlog.Gap{{From: 10, To: 60}}}}, 10, backlog.Cut{Mark: backlog.End(50)}},
		"at a snapshot's end":    {[]*offer{{Safe: safe(60, 90), Gaps: []backlog.Gap{{From: 10, To: 60}}}}, 50, whole(60)},
		"a new table's old rows": {[]*offer{{Safe: safe(90, 5), First: at(2)}}, 10, backlog.Cut{Mark: backlog.End(5)}},
	} {
		if got, due := backlog.Choose(c.offers, 10, c.newest); got != c.want || due != (c.want != backlog.Cut{}) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

// Sources with skewed clocks write to two tables whose safe points are rare. With little memory
// and many restarts, rounds must still get what a plain sort gives.
func TestAgainstASort(t *testing.T) {
	for seed := range uint64(3) {
		must := func(err error) {
			if t.Helper(); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		b, err := journal.Open(t.Context(), t.TempDir(), 0)
		must(err)
		t.Cleanup(b.Close)
		random := rand.New(rand.NewPCG(seed, 0))
		want, end := write(t, b, random, must)

		var got []string
		var last backlog.Cut
		var through int64
		var position bus.Position
		for wakes := make(chan struct{}, 1); through < end; {
			waiting, err := backlog.Open(t.Context(), backlog.Options{
				Round: 64 << 10, Memory: 160 << 10, Scratch: filepath.Join(t.TempDir(), "waiting"), Log: slog.New(slog.DiscardHandler),
				Taken: map[string]backlog.Mark{"a": last.Mark, "b": last.Mark},
				Wake: func() {
					select {
					case wakes <- struct{}{}:
					default:
					}
				},
			}, []backlog.Source{{Name: "s", Bus: b, Tables: map[string]string{"a": "a", "b": "b"}, Share: &bus.Share{Slots: 1, Positions: map[int]bus.Position{0: position}}}})
			must(err)
			for rounds := random.IntN(100); rounds > 0 && through < end; {
				offer, err := waiting.Offer()
				must(err)
				cut, due := backlog.Choose([]*backlog.Offer{offer}, through, last.Newest())
				if !due {
					<-wakes
					continue
				}
				lot := waiting.Take(cut)
				for _, c := range lot.Changes {
					got = append(got, string(c.AppendID(nil)))
				}
				last, through, position, rounds = cut, max(through, cut.Through), lot.Positions["s"], rounds-1
			}
			waiting.Close()
		}
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: got %d changes, which are not the %d in order", seed, len(got), len(want))
		}
	}
}

// write returns the IDs of its changes in the order of rounds, and the last safe point.
func write(t *testing.T, b bus.Bus, random *rand.Rand, must func(error)) (ids []string, end int64) {
	schemas := []*change.Schema{jobtest.Table("a", "id integer key"), jobtest.Table("b", "id integer key")}
	notes := map[string][]byte{}
	for _, s := range schemas {
		must(b.Prepare(t.Context(), s.Table, 1))
		notes[s.ID().Note()] = s.Stored()
	}
	w, err := b.Claim(t.Context(), "source")
	must(err)
	must(w.Commit(t.Context(), &bus.Batch{Notes: notes}))
	var all []*change.Change
	clocks := []int64{1, 1, 40}
	for range 25 {
		batch, source := bus.Batch{Safe: map[string]int64{}}, random.IntN(len(clocks))
		for range 1 + random.IntN(20) {
			clocks[source]++
			for seq := range random.Int64N(200) {
				c := jobtest.Change(schemas[random.IntN(2)], clocks[source], seq, nil, jobtest.Row("1"))
				c.Origin = fmt.Sprint("db", source, "/t")
				all, batch.Records = append(all, &c), append(batch.Records, bus.Record{Stream: c.Schema.Table, Time: c.Time, Value: c.AppendStored(nil)})
			}
		}
		if random.IntN(3) == 0 {
			batch.Safe[schemas[random.IntN(2)].Table] = slices.Min(clocks)
		}
		must(w.Commit(t.Context(), &batch))
	}
	end = slices.Max(clocks)
	must(w.Commit(t.Context(), &bus.Batch{Safe: map[string]int64{"a": end, "b": end}}))
	slices.SortFunc(all, job.Compare)
	for _, c := range all {
		ids = append(ids, string(c.AppendID(nil)))
	}
	return ids, end
}
