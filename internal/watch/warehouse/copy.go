package warehouse

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
)

// copyJob emits what it reads, so that a captured table or an input has the same safe points as the outputs beside it.
type copyJob struct {
	table string
	// captured is false for an input, whose copy must never be emptied to await rows that cannot come again.
	captured bool
}

func (j *copyJob) Name() string    { return "copy/" + j.table }
func (j *copyJob) Reads() []string { return []string{j.table} }
func (j *copyJob) Writes() string  { return j.table }

func (j *copyJob) Bind(tables map[string]*change.Schema) (job.Shape, error) {
	// With the table's own pointer, the jobs that read the table would be given this output as well.
	output := *tables[j.table]
	return job.Shape{Steps: 2, Output: &output, Digest: "copy 1", NeedsAllRows: j.captured}, nil
}

func (j *copyJob) Open(_ context.Context, p job.Partition) (job.Task, error) {
	return &copyTask{copyJob: j, Partition: p, schemas: map[change.SchemaID]*change.Schema{}}, nil
}

// copyTask sends a whole table through one partition, since a truncation must keep its place among the changes of every row.
type copyTask struct {
	*copyJob
	job.Partition
	own     []*change.Change
	schemas map[change.SchemaID]*change.Schema
}

// The first byte of a message.
const (
	aSchema byte = iota
	aChange
)

func (t *copyTask) Step(_ context.Context, turn *job.Turn) error {
	switch to := turn.Owner([]byte(t.table)); {
	case to == t.Index && turn.Step == 0:
		t.own = turn.Changes
	case to == t.Index:
		return t.emit(turn)
	case turn.Step == 0:
		var last *change.Schema
		var message []byte
		for _, c := range turn.Changes {
			if c.Schema != last {
				last = c.Schema
				turn.Send(to, append([]byte{aSchema}, last.Stored()...))
			}
			message = c.AppendStored(append(message[:0], aChange))
			turn.Send(to, message)
		}
	}
	return nil
}

func (t *copyTask) emit(turn *job.Turn) error {
	changes := slices.Clone(t.own)
	t.own = nil
	var schema *change.Schema
	for message := range turn.Inbox() {
		if message[0] == aChange {
			c := new(change.Change)
			if err := c.Load(message[1:], schema); err != nil {
				return err
			}
			changes = append(changes, c)
			continue
		}
		sent, err := change.ParseSchema(message[1:])
		if err != nil {
			return err
		}
		if t.schemas[sent.ID()] == nil {
			t.schemas[sent.ID()] = sent
		}
		schema = t.schemas[sent.ID()]
	}
	slices.SortStableFunc(changes, job.Compare)
	for _, c := range changes {
		turn.Emit(*c)
	}
	return nil
}

func (*copyTask) Close() {}
