package wide

import (
	"bytes"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// allRoots is the prefix of the roots' records.
const allRoots = string(records) + "\x00"

// outcome is what a root came to when it was last composed.
type outcome struct {
	// row is the one in the output, if there is one.
	row       change.Row
	namespace string
	// uses has a cell for each join that is not direct: the key under which the root is among its users, or "".
	uses change.Row
	// The rest is for a row that has a problem.
	finding   string // its key
	evidence  string // a hash
	since     int64
	discarded bool
}

func readOutcome(stored []byte) (o outcome) {
	if stored != nil {
		r := wire.Reader(column.String(stored))
		o = outcome{wire.Bytes(r.Text()), r.Text(), wire.Bytes(r.Text()), r.Text(), r.Text(), r.Int(), r.Bool()}
	}
	return o
}

func (o *outcome) append(dst []byte) []byte {
	for _, part := range [...]string{column.String(o.row), o.namespace, column.String(o.uses), o.finding, o.evidence} {
		dst = wire.AppendText(dst, part)
	}
	return wire.AppendBool(wire.AppendInt(dst, o.since), o.discarded)
}

// catchUp composes the roots that this round has touched, and a lot of those that are waiting.
func (t *task) catchUp(ctx context.Context, turn *job.Turn) error {
	t.walks.fill(t.state, len(t.walks.fresh)+t.lot)
	left := t.lot
	for _, prefix := range slices.Sorted(maps.Keys(t.walks.fresh)) {
		c := t.walks.fresh[prefix]
		next, more := t.state.walk(prefix, c.from, func(id string, _ []byte) bool {
			if left == 0 {
				return false
			}
			left--
			t.dirty.add(id, c.time)
			return true
		})
		if more {
			t.walks.put(prefix, chore{c.time, next})
			break
		}
		delete(t.walks.fresh, prefix)
	}
	t.dirty.fill(t.state, len(t.dirty.fresh)+left)
	for ids, size := slices.Sorted(maps.Keys(t.dirty.fresh)), 0; len(ids) > 0 && size < t.lotBytes; {
		done, made, err := t.compose(ctx, turn, ids[:min(len(ids), batchRows)])
		if err != nil {
			return err
		}
		for _, id := range ids[:done] {
			delete(t.dirty.fresh, id)
		}
		ids, size = ids[done:], size+made
	}
	return nil
}

// compose works out the first few of some roots. It returns how many, and the size of what it made of them.
func (t *task) compose(ctx context.Context, turn *job.Turn, ids []string) (done, size int, err error) {
	var roots []change.Row
	for _, stored := range t.state.getAll(allRoots, ids, min(batchBytes, t.lotBytes)) {
		roots, size = append(roots, readRecord(stored).gift), size+len(stored)
	}
	outcomes := t.state.getAll(string(composed), ids[:len(roots)], min(2*batchBytes, t.lotBytes))
	done = len(outcomes)
	ids = ids[:done]
	f := t.frame
	present := slices.DeleteFunc(f.reset(done), func(row int32) bool { return len(roots[row]) == 0 })
	for _, row := range present {
		t.spread(t.joins[0], row, roots[row])
	}
	uses := make([]change.Row, done)
	for _, j := range t.order {
		keys, err := t.attach(ctx, turn, j, ids, present)
		if err != nil {
			return 0, 0, err
		}
		for i := 0; !j.direct && i < len(present); i++ {
			uses[present[i]] = change.Append(uses[present[i]], keys[present[i]])
		}
	}
	// A row with a problem may have wrong values, and so cannot be said to be unwanted.
	sound := f.sound(present)
	wanted := column.Without(nil, present, column.Without(nil, sound, f.filter(t.late, sound)))
	t.derive(t.outputs, wanted)
	f.judge(t.rules, wanted)
	for i, id := range ids {
		now, row := outcome{uses: uses[i]}, int32(i)
		var p *problem
		if len(wanted) > 0 && wanted[0] == row {
			now.row, p, wanted = make(change.Row, 0, 2*len(roots[i])), f.problems[i], wanted[1:]
			for _, o := range t.outputs {
				now.row = change.AppendCell(now.row, f.cells[o.slot][i])
			}
			if t.output.Namespaced {
				now.namespace = string(f.cells[t.joins[0].slots[0]][i])
			}
		}
		size += t.settle(turn, id, outcomes[i], now, p)
	}
	return done, size, nil
}

// spread puts a summary's cells in their slots.
func (t *task) spread(j *join, row int32, summary change.Row) {
	trouble, rest := summary.Next()
	if trouble != nil {
		t.frame.fail(row, readProblem(trouble))
	}
	for i := 0; len(rest) > 0; i++ {
		t.frame.cells[j.slots[i]][row], rest = rest.Next()
	}
}

func (t *task) derive(terms []named, rows []int32) {
	for _, n := range terms {
		if !n.isPlain() {
			copy(t.frame.cells[n.slot], t.frame.values(n.term, rows))
		}
	}
}

var none = change.Cell("0")

// attach fills a join's slots in some rows, and returns their keys for it.
func (t *task) attach(ctx context.Context, turn *job.Turn, j *join, ids []string, rows []int32) ([]string, error) {
	f := t.frame
	keys, parts := f.keys(j, j.outerKey, f.filter(j.guards, rows))
	var found map[string]change.Row
	var stored [][]byte
	if j.direct {
		stored = t.state.getAll(string(groups)+j.prefix(), ids, math.MaxInt)
	} else {
		var err error
		if found, err = t.lookUp(ctx, turn, j, keys, parts); err != nil {
			return nil, err
		}
	}
	for _, row := range rows {
		summary := found[keys[row]]
		if j.direct && keys[row] != "" && stored[row] != nil {
			summary = loadGroup(j, keys[row], stored[row]).summary()
		}
		if len(summary) > 0 {
			t.spread(j, row, summary)
			continue
		}
		for i := 0; j.role == child && i < len(j.slots); i++ {
			if j.tallies[i+1].function == "count" {
				f.cells[j.slots[i]][row] = none
			}
		}
	}
	t.derive(j.results, rows)
	return keys, nil
}

// settle makes a root's outcome the new one, and emits the difference. It returns the bytes that this took.
func (t *task) settle(turn *job.Turn, id string, stored []byte, now outcome, p *problem) int {
	was := readOutcome(stored)
	size := t.reportRow(turn, id, was, &now, p)
	if p != nil {
		now.row = nil
	}
	t.reindex(id, was.uses, now.uses)
	t.emit(turn, was, now)
	t.buf = now.append(t.buf[:0])
	if len(now.row)+len(now.uses)+len(now.finding) > 0 {
		if !bytes.Equal(stored, t.buf) {
			t.state.Set(t.state.key(composed, id), t.buf)
		}
	} else if stored != nil {
		t.state.Delete(t.state.key(composed, id))
	}
	return size + len(stored) + len(t.buf)
}

func (t *task) reindex(id string, was, now change.Row) {
	for len(was) > 0 || len(now) > 0 {
		var before, after change.Cell
		if len(was) > 0 {
			before, was = was.Next()
		}
		if len(now) > 0 {
			after, now = now.Next()
		}
		if bytes.Equal(before, after) {
			continue
		}
		if len(before) > 0 {
			t.state.Delete(t.state.key(users, column.String(before), id))
		}
		if len(after) > 0 {
			t.state.Set(t.state.key(users, column.String(after), id), nil)
		}
	}
}

func (t *task) emit(turn *job.Turn, was, now outcome) {
	switch {
	case bytes.Equal(was.row, now.row):
	case len(was.row) == 0:
		t.notes.Rows++
		t.publish(turn, change.Insert, now.namespace, nil, now.row)
	case len(now.row) == 0:
		t.notes.Rows--
		t.publish(turn, change.Delete, was.namespace, was.row, nil)
	case bytes.Equal(change.Pick(nil, was.row, t.output.Key), change.Pick(nil, now.row, t.output.Key)):
		t.publish(turn, change.Update, now.namespace, was.row, now.row)
	default: // the same key in another spelling, which an update may not have
		t.publish(turn, change.Delete, was.namespace, was.row, nil)
		t.publish(turn, change.Insert, now.namespace, nil, now.row)
	}
}

func (t *task) publish(turn *job.Turn, op change.Op, namespace string, before, after change.Row) {
	if !t.partition.Wanted {
		return
	}
	keyed := after
	if op == change.Delete {
		keyed = before
	}
	turn.Emit(change.Change{Op: op, Schema: t.output, Namespace: namespace, Key: change.Pick(nil, keyed, t.output.Key), Before: before, After: after})
}

// restate emits a lot of the output again.
func (t *task) restate(turn *job.Turn) {
	if t.notes.Restating == nil {
		return
	}
	rows, size := 0, 0
	next, more := t.state.walk(string(composed), string(t.notes.Restating.From), func(_ string, value []byte) bool {
		if rows >= t.lot || size >= t.lotBytes {
			return false
		}
		rows, size = rows+1, size+len(value)
		if o := readOutcome(bytes.Clone(value)); len(o.row) > 0 {
			t.publish(turn, change.Read, o.namespace, nil, o.row)
		}
		return true
	})
	if t.notes.Restating = nil; more {
		t.notes.Restating, turn.Again = &cursor{From: []byte(next)}, true
	}
}
