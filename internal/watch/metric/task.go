package metric

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/metric/query"
)

// The first bytes of a task's keys, and what follows each.
const (
	standingKey = 's' // nothing
	rowKey      = 'r' // a row's identity
	heldKey     = 'q' // the key of a row's finding
	groupKey    = 'g' // a group's ID
	valueKey    = 'v' // a group's ID, an aggregate's place, and a value in that aggregate's order
)

// batchRows is how many rows or groups are evaluated together.
const batchRows = 1024

// standing is what a task knows besides its rows and groups.
type standing struct {
	// Shown are those of the Groups that having lets through.
	Rows, Groups, Shown, Quarantined int64
	// Era counts truncates. A row has the era in which it was last written.
	Era int64
	// Truncates are those whose rows are still being removed, and Swept the key from which that goes on.
	Truncates []truncate
	Swept     []byte
	// Restating is the key from which groups are still to be emitted again.
	Restating []byte
}

type task struct {
	*query.Program
	job.Partition
	standing
	name string
	// lot is how many rows a round sweeps, or groups it restates.
	lot int
	// stored is the standing as the state has it.
	stored []byte
	// replayed is the schema of a row that comes back from quarantine.
	replayed *change.Schema

	rows   rowReader
	groups column.Batch
	ev     expr.Evaluator
	key    []byte
}

func openTask(name string, program *query.Program, p job.Partition) (*task, error) {
	t := &task{Program: program, Partition: p, name: name, lot: int(min(max(p.Memory>>10, 2), 50_000))}
	t.rows.open(program)
	t.replayed = change.NewSchema(change.Schema{Columns: program.Columns})
	if t.stored = p.State.Get([]byte{standingKey}); t.stored != nil {
		if err := json.Unmarshal(t.stored, &t.standing); err != nil {
			return nil, fmt.Errorf("the state of %s is damaged: %w", name, err)
		}
	}
	return t, nil
}

func (t *task) Close() {}

func (t *task) Step(_ context.Context, turn *job.Turn) error {
	switch turn.Step {
	case 0:
		t.sendChanges(turn)
	case 1:
		t.swapContributions(turn)
	default:
		t.updateGroups(turn)
		t.restate(turn)
		t.finish(turn)
	}
	return nil
}

func (t *task) finish(turn *job.Turn) {
	turn.Again = len(t.Truncates) > 0 || t.Restating != nil
	turn.Figures = map[string]int64{"rows": t.Rows, "groups": t.Shown, "quarantined": t.Quarantined}
	if now, _ := json.Marshal(t.standing); string(now) != string(t.stored) { // it holds only text and numbers
		t.State.Set([]byte{standingKey}, now)
		t.stored = now
	}
}

// keyOf returns a key that lasts until the next call.
func (t *task) keyOf(kind byte, rest string) []byte {
	t.key = append(append(t.key[:0], kind), rest...)
	return t.key
}
