package invariant

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/watch/job"
)

const steps = 3

// Each stored key starts with one of these.
const (
	headSpace   = 'h'
	recordSpace = 'r' // feed and name: a record
	lotSpace    = 'l' // number: what was sifted and waits behind a truncation
	groupSpace  = 'g' // group
	bagSpace    = 'b' // group, measure and value: how many members have it
	noticeSpace = 'n' // group and number: a report that waits for the safe point
	dueSpace    = 'd' // time and group: when it must be looked at, though nothing touches it
	doubtSpace  = 'u' // time and group: from when it is undecided
)

// bytesEach is about what it costs a round to visit one group or row that it brought no change to.
const bytesEach = 4 << 10

// head is a task's own state.
type head struct {
	Stall *stall `json:",omitempty"`
	// Partial says that the last round was not whole, so that another job's output may be half given.
	Partial bool `json:",omitempty"`
	// Latest is the time of the latest entry, and Settled the time through which the last whole round judged.
	Latest, Settled int64 `json:",omitempty"`
	// The rest are for people.
	Changes, Violations, Quarantined int64
}

type task struct {
	*rule
	job.Partition
	head   head
	stored []byte // the head, as it was last written
	// budget is how many groups or rows a round may visit, besides those that it has changes for.
	budget int

	sifters     []*sifter
	due, doubts agenda

	// Scratch.
	sifted     []sifted
	entries    []entry
	ev         expr.Evaluator
	batch      column.Batch
	rows       []int32
	results    []*column.Vector
	key, value []byte
}

func (v *invariant) Open(_ context.Context, p job.Partition) (job.Task, error) {
	k := &task{rule: v.rule, Partition: p, budget: int(min(max(p.Memory/bytesEach, 2), 1<<16))}
	k.due, k.doubts = agenda{State: p.State, space: dueSpace}, agenda{State: p.State, space: doubtSpace}
	for i, f := range k.feeds {
		derived := !v.watch.IsCaptured(f.table) && !v.watch.IsInput(f.table)
		k.sifters = append(k.sifters, &sifter{loader: newLoader(f), rule: k.rule, index: i, derived: derived})
	}
	if k.stored = p.State.Get([]byte{headSpace}); k.stored != nil {
		if err := json.Unmarshal(k.stored, &k.head); err != nil {
			return nil, fmt.Errorf("its stored state is damaged: %w", err)
		}
	}
	return k, nil
}

func (k *task) Close() {}

func (k *task) Step(_ context.Context, t *job.Turn) error {
	switch t.Step {
	case 0:
		k.sift(t)
		return nil
	case 1:
		k.keepLedger(t)
		return nil
	}
	k.judge(t)
	t.Figures = map[string]int64{"changes": k.head.Changes, "violations": k.head.Violations, "quarantined": k.head.Quarantined}
	stored, err := json.Marshal(k.head)
	if !bytes.Equal(stored, k.stored) {
		k.stored = stored
		k.State.Set([]byte{headSpace}, stored)
	}
	return err
}

func (k *task) sift(t *job.Turn) {
	for _, o := range t.Orders {
		k.obey(t, o)
	}
	for _, s := range k.sifters {
		s.partial = s.derived && (k.head.Partial || !t.Whole)
		s.sift(t, t.Changes, written)
	}
	k.head.Partial = !t.Whole
	k.head.Changes += int64(len(t.Changes))
	if k.head.Stall != nil && slices.ContainsFunc(t.Out, func(p job.Parcel) bool { return len(p) > 0 }) {
		t.Broadcast((&sifted{kind: busy}).append(nil))
	}
}
