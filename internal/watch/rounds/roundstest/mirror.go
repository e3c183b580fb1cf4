package roundstest

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
)

// Mirror is a job that keeps the rows of some tables by key, and emits their changes. An insert or an update
// also gives a finding. It fails a round that breaks the contract of rounds, or whose changes do not fit its state.
type Mirror struct {
	Output string
	Tables []string
	Digest string
	// Forgetful says that it does not need all rows.
	Forgetful bool
	// FindsAgain is its shape's.
	FindsAgain bool
	// Before, if it is set, is called at the start of each step.
	Before func(partition int, t *job.Turn) error
	// Broken hears of each breach.
	Broken func(format string, args ...any)

	schema *change.Schema
}

// Name is part of job.Job.
func (m *Mirror) Name() string { return "wide/" + m.Output }

// Reads is part of job.Job.
func (m *Mirror) Reads() []string { return m.Tables }

// Writes is part of job.Job.
func (m *Mirror) Writes() string { return m.Output }

// Bind is part of job.Job.
func (m *Mirror) Bind(map[string]*change.Schema) (job.Shape, error) {
	m.schema = Schema(m.Output)
	return job.Shape{Steps: 2, Output: m.schema, Digest: m.Digest, NeedsAllRows: !m.Forgetful, FindsAgain: m.FindsAgain}, nil
}

// Open is part of job.Job.
func (m *Mirror) Open(_ context.Context, p job.Partition) (job.Task, error) {
	return &mirrorTask{m, p}, nil
}

type mirrorTask struct {
	*Mirror
	job.Partition
}

func (*mirrorTask) Close() {}

var (
	rowPrefix    = []byte("r")
	throughKey   = []byte("through")
	restatingKey = []byte("restating")
)

// restatedAtOnce is small, so that restating takes several rounds.
const restatedAtOnce = 16

func (m *mirrorTask) Step(_ context.Context, t *job.Turn) error {
	if m.Before != nil {
		if err := m.Before(m.Index, t); err != nil {
			return err
		}
	}
	if t.Step == 0 {
		m.route(t)
		return nil
	}
	var changes []*change.Change
	for message := range t.Inbox() {
		c := new(change.Change)
		if err := c.Load(message, m.schema); err != nil {
			return err
		}
		changes = append(changes, c)
	}
	slices.SortStableFunc(changes, job.Compare)
	for _, c := range changes {
		m.apply(t, c)
	}
	m.restate(t)
	t.Figures = map[string]int64{"partitions": 1}
	return nil
}

func (m *mirrorTask) route(t *job.Turn) {
	var through int64
	_, _ = binary.Decode(m.State.Get(throughKey), binary.BigEndian, &through) // there is none at first
	if t.Through < through || t.Through > through && !t.Whole || !slices.IsSortedFunc(t.Changes, job.Compare) {
		m.Broken("round %+v follows one through %d, or is out of order", *t.Round, through)
	}
	if t.Through != through {
		m.State.Set(throughKey, binary.BigEndian.AppendUint64(nil, uint64(t.Through)))
	}
	for _, c := range t.Changes {
		if emitted := c.Source() == "wide"; c.Time <= through || t.Whole && c.Time > t.Through && !emitted {
			m.Broken("round %+v, after one through %d, has %s", *t.Round, through, c.AppendJSON(nil))
		}
		if c.Op == change.Truncate {
			t.Broadcast(c.AppendStored(nil))
		} else {
			t.Send(t.Owner(c.Key), c.AppendStored(nil))
		}
	}
}

func (m *mirrorTask) apply(t *job.Turn, c *change.Change) {
	if c.Op == change.Truncate {
		m.State.Scan(rowPrefix, job.After(rowPrefix), func(key, row []byte) bool {
			t.Emit(change.Change{Op: change.Delete, Schema: m.schema, Key: slices.Clone(key[1:]), Before: slices.Clone(row)})
			return true
		})
		m.State.DeleteRange(rowPrefix, job.After(rowPrefix))
		return
	}
	key := slices.Concat(rowPrefix, c.Key)
	out := change.Change{Op: change.Update, Schema: m.schema, Key: c.Key, Before: m.State.Get(key), After: c.After}
	if c.Op != change.Read && out.Before != nil && string(out.Before) != string(c.Before) {
		m.Broken("the row was %q before %s", out.Before, c.AppendJSON(nil))
	}
	switch {
	case c.Op == change.Delete:
		out.Op = change.Delete
		m.State.Delete(key)
	case out.Before == nil:
		out.Op = change.Insert
		fallthrough
	default:
		m.State.Set(key, c.After)
	}
	if m.Wanted && len(out.Before)+len(out.After) > 0 {
		t.Emit(out)
	}
	if c.Op == change.Insert || c.Op == change.Update {
		t.Report(job.Finding{Kind: job.Violation, Subject: m.Output, Key: string(c.AppendID(nil)), Time: c.Time})
	}
}

func (m *mirrorTask) restate(t *job.Turn) {
	from := m.State.Get(restatingKey)
	if slices.ContainsFunc(t.Orders, func(o job.Order) bool { return o.Act == job.Restate }) {
		from = rowPrefix
	}
	if from == nil {
		return
	}
	m.State.Delete(restatingKey)
	left := restatedAtOnce
	m.State.Scan(from, job.After(rowPrefix), func(key, row []byte) bool {
		if t.Again = left == 0; t.Again {
			m.State.Set(restatingKey, key)
		} else {
			t.Emit(change.Change{Op: change.Read, Schema: m.schema, Key: slices.Clone(key[1:]), After: slices.Clone(row)})
		}
		left--
		return !t.Again
	})
}
