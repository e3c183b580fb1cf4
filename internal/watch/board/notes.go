package board

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/job"
)

// The notes that several parts share. Those of which there is only one are named "".
const (
	// Progressed is committed with what a round publishes, and at least once a second while rounds wait.
	Progressed state.Note[Progress] = "progress"
	// Tables has each input's and each output's schema, by name. The schema's own note is committed with it.
	Tables state.Note[Table] = "table/"
	// Orders are by ID. Whoever has done one removes it: rounds do for a job, and an input does for input/NAME.
	Orders state.Note[job.Order] = "order/"
	// Duties has, by name, the trouble of each that has any.
	Duties state.Note[Trouble] = "duty/"
)

// Progress is how far the rounds have got.
type Progress struct {
	Round   int64 `json:"round"`
	Through int64 `json:"through,omitempty"`
	// Emitted is the time of what the round emitted. An output's safe point that is no earlier covers all of that.
	Emitted int64 `json:"emitted,omitempty"`
	// Checked is the time through which every job has decided everything, and is the safe point of the findings.
	// Why says what keeps it below Through.
	Checked int64  `json:"checked,omitempty"`
	Why     string `json:"why,omitempty"`
	// Undecided, unless it is 0, is the earliest moment that a job has taken up again after Checked had passed it.
	// It stands until Checked next rises, so that whoever has the findings through Checked has the outcome.
	Undecided int64 `json:"undecided,omitempty"`
	// Reported is the Emitted of the last round that reported findings, or 0 if Checked has risen since.
	Reported int64 `json:"reported,omitempty"`
	// Tables has the safe point of each table that is read, as far as it has been read. The least holds Through back.
	Tables map[string]state.Point `json:"tables,omitempty"`
	// Changes counts those that rounds have taken. Figures are by job.
	Changes int64                       `json:"changes,omitempty"`
	Figures map[string]map[string]int64 `json:"figures,omitempty"`
	// Owners has the host and process of each partition.
	Owners []string `json:"owners,omitempty"`
	// Written is when, by the process's clock. It is only for people.
	Written int64 `json:"written"`
}

// Table is an input or an output.
type Table struct {
	Schema change.SchemaID `json:"schema"`
	// Why, for an input, says what its safe point is waiting for, if that is anything unusual.
	Why string `json:"why,omitempty"`
}

// Trouble is why a duty, or the rounds under the name rounds, cannot go on.
type Trouble struct {
	Problem string `json:"problem"`
	Since   int64  `json:"since"`
}

// Mark asks an input for a time that covers all that has happened so far.
const Mark job.Act = "mark"

// Leave leaves orders, which outlast the call, and returns the keys of their notes. Their IDs sort in the order given.
func (b *Board) Leave(ctx context.Context, orders ...job.Order) (keys []string, err error) {
	var batch bus.Batch
	name := rand.Text()
	for i, o := range orders {
		o.ID = fmt.Sprintf("%s-%07d", name, i)
		Orders.Put(&batch, o.ID, &o)
		keys = append(keys, string(Orders)+o.ID)
	}
	// Markers come with every gate, and do no harm if they come twice.
	if !slices.ContainsFunc(orders, func(o job.Order) bool { return o.Act != Mark }) {
		name = ""
	}
	if err := b.commitShared(ctx, &batch, name); err != nil {
		return nil, err
	}
	return keys, b.Bus.Sync(ctx)
}

// Give leaves orders, and returns once they have been done.
func (b *Board) Give(ctx context.Context, orders ...job.Order) error {
	keys, err := b.Leave(ctx, orders...)
	if err != nil {
		return err
	}
	return b.Bus.Notes().Await(ctx, func() (bool, error) {
		for _, key := range keys {
			if b.Bus.Notes().Get(key) != nil {
				return false, nil
			}
		}
		return true, nil
	})
}

// Done adds the removal of an order to a commit.
func Done(batch *bus.Batch, id string) {
	if batch.Notes == nil {
		batch.Notes = map[string][]byte{}
	}
	batch.Notes[string(Orders)+id] = nil
}
