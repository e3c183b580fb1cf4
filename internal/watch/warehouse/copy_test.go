package warehouse

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

func TestACopyEmitsWhatItReadsInOrder(t *testing.T) {
	narrow, wide := jobtest.Table("orders", "id integer key"), jobtest.Table("orders", "id integer key", "memo text")
	for seed := range uint64(8) {
		// The second stands for any other job that reads the table.
		jobs := []job.Job{&copyJob{table: "orders"}, other{&copyJob{table: "orders"}}}
		rig := jobtest.New(t, jobtest.Options{Partitions: 1 + int(seed%4), Seed: seed}, jobs, narrow)
		random := rand.New(rand.NewPCG(seed, 1))
		var want []change.Change
		for at := range int64(10) {
			var changes []change.Change
			for seq := range int64(12) {
				id := strconv.Itoa(random.IntN(3))
				changes = append(changes, []change.Change{
					jobtest.Change(narrow, at+1, seq, nil, jobtest.Row(id)),
					jobtest.Change(wide, at+1, seq, jobtest.Row(id, "was"), jobtest.Row(id, jobtest.Null)),
					{Op: change.Truncate, Schema: wide, Origin: "db/test.orders", Key: change.RowOf("db/test.orders"), Time: at + 1, Seq: seq},
				}[random.IntN(3)])
			}
			rig.Advance(at+1, changes...)
			want = append(want, changes...)
		}
		same := func(a, b change.Change) bool {
			return a.Op == b.Op && a.Schema.ID() == b.Schema.ID() && string(a.Key) == string(b.Key) && string(a.After) == string(b.After) && a.Origin == b.Origin
		}
		if !slices.EqualFunc(rig.Emitted["orders"], want, same) || !slices.EqualFunc(rig.Emitted["other"], want, same) {
			t.Errorf("seed %d: %d and %d were emitted, of %d", seed, len(rig.Emitted["orders"]), len(rig.Emitted["other"]), len(want))
		}
	}
}

type other struct{ job.Job }

func (other) Name() string   { return "wide/other" }
func (other) Writes() string { return "other" }
