package metric

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/metric/query"
	"github.com/tieout/tieout/internal/wire"
)

// group is one in the state.
type group struct {
	id     string
	stored bool
	// emitted is its row in the output. It has none while having leaves it out.
	emitted change.Row
	// problem is why a column has no value, since a time.
	problem string
	since   int64
	rows    int64
	tallies []tally // by aggregate
}

// tally is what an aggregate knows of its values, counting each once if it keeps them.
type tally struct {
	count int64
	sum   total
	first string // in the order of a min or a max
}

func (g *group) append(dst []byte) []byte {
	dst = wire.AppendText(wire.AppendText(dst, column.String(g.emitted)), g.problem)
	dst = wire.AppendInt(wire.AppendInt(dst, g.since), g.rows)
	for i := range g.tallies {
		y := &g.tallies[i]
		dst = wire.AppendText(y.sum.append(wire.AppendInt(dst, y.count)), y.first)
	}
	return dst
}

func (t *task) loadGroup(id string) *group {
	g := &group{id: id, tallies: make([]tally, len(t.Aggregates))}
	r := wire.Reader(column.String(t.State.Get(t.keyOf(groupKey, id))))
	if g.stored = r != ""; !g.stored {
		return g
	}
	g.emitted, g.problem, g.since, g.rows = change.Row(r.Text()), r.Text(), r.Int(), r.Int()
	for i := range g.tallies {
		y := &g.tallies[i]
		y.count = r.Int()
		y.sum.merge(&r)
		y.first = r.Text()
	}
	return g
}

// updateGroups is the third step.
func (t *task) updateGroups(turn *job.Turn) {
	net, obeyed := differences{Program: t.Program}, map[string]bool{}
	for message := range turn.Inbox() {
		if body := column.String(message[1:]); message[0] == obeyedMessage {
			obeyed[body] = true
		} else {
			net.merge(wire.Reader(body))
		}
	}
	// With no group by there is one row, even for no rows.
	if len(t.Dimensions) == 0 && t.Groups == 0 && turn.Owner([]byte(groupID(""))) == t.Index {
		net.of("", turn.Through)
	}
	for some := range slices.Chunk(net.inOrder, batchRows) {
		groups := make([]*group, len(some))
		for i, d := range some {
			groups[i] = t.loadGroup(groupID(d.dimensions))
			t.applyDifference(groups[i], d)
		}
		rows, problems := t.evaluate(groups, some)
		for i, g := range groups {
			t.publish(turn, g, rows[i], problems[i], some[i].since)
		}
	}
	t.answerOtherOrders(turn, obeyed)
}

func (t *task) applyDifference(g *group, d *difference) {
	g.rows += d.rows
	for i, a := range t.Aggregates {
		y, p := &g.tallies[i], &d.parts[i]
		y.count += p.count
		y.sum.Add(&y.sum.Int, &p.sum.Int)
		if len(p.occurs) > 0 {
			t.applyValues(binary.BigEndian.AppendUint16(append([]byte{valueKey}, g.id...), uint16(i)), a.Func, y, p.occurs)
		}
	}
}

// applyValues keeps how often each value occurs, under a prefix.
func (t *task) applyValues(prefix []byte, f query.Func, y *tally, occurs map[string]int64) {
	key, lostFirst := slices.Clone(prefix), false
	for _, value := range slices.Sorted(maps.Keys(occurs)) {
		key = append(key[:len(prefix)], value...)
		stored, _ := binary.Uvarint(t.State.Get(key))
		was, now := int64(stored), int64(stored)+occurs[value]
		if now == 0 {
			t.State.Delete(key)
		} else {
			t.State.Set(key, wire.AppendInt(nil, now))
		}
		sign := min(now, 1) - min(was, 1)
		switch y.count += sign; {
		case sign == 0, f == query.Count:
		case f == query.Sum:
			y.sum.add(value, sign)
		case sign < 0:
			lostFirst = lostFirst || value == y.first
		case y.first == "" || value < y.first:
			y.first = value
		}
	}
	if lostFirst {
		// Starting at the one that was lost passes over the store's marks for those lost before.
		from := append(key[:len(prefix)], y.first...)
		y.first = ""
		t.State.Scan(from, job.After(prefix), func(key, _ []byte) bool {
			y.first = string(key[len(prefix):])
			return false
		})
	}
}

func (t *task) exists(g *group) bool { return g.rows > 0 || len(t.Dimensions) == 0 }

// evaluate returns the groups' rows in the output, and why any lacks a value.
func (t *task) evaluate(groups []*group, differences []*difference) (rows []change.Row, problems []string) {
	n, batch := len(groups), &t.groups
	rows, problems = make([]change.Row, n), make([]string, n)
	t.ev.Reset()
	batch.Shape(n, len(t.Dimensions)+len(t.Aggregates)+len(t.Items))
	dimensions, aggregates, items := batch.Cols, batch.Cols[len(t.Dimensions):], batch.Cols[len(t.Dimensions)+len(t.Aggregates):]
	for i, d := range t.Dimensions {
		dimensions[i].ResetNull(d.Type, n)
	}
	for i, a := range t.Aggregates {
		aggregates[i].ResetNull(a.Type, n)
	}
	var shown []int32
	for row, g := range groups {
		if !t.exists(g) {
			continue
		}
		shown = append(shown, int32(row))
		for i, cell := range change.Row(wire.Bytes(differences[row].dimensions)).Cells(nil) {
			if cell != nil {
				dimensions[i].Set(row, readValue(column.String(cell), dimensions[i].Type))
			}
		}
		for i, a := range t.Aggregates {
			value, fits := g.tallies[i].value(a)
			if aggregates[i].Set(row, value); !fits {
				problems[row] = fmt.Sprintf("the sum of %s has more than %d digits; round what is added up", a.Arg, column.MaxDigits)
			}
		}
	}
	in := expr.OneSide(query.OfGroup, batch)
	for i, item := range t.Items {
		items[i] = *t.ev.Eval(item, in, shown)
	}
	if t.Having != nil {
		shown = t.ev.Filter(t.Having, in, shown)
	}
	noteFailures(problems, t.ev.Failures)
	for _, row := range shown {
		for i, item := range t.Items {
			rows[row] = cells.Append(rows[row], items[i].Value(int(row)), item.Type)
		}
		rows[row] = change.Append(rows[row], groups[row].id)
	}
	return rows, problems
}

func (y *tally) value(a query.Aggregate) (_ column.Value, fits bool) {
	switch {
	case a.Func == query.Count:
		return column.Value{Number: column.Int(y.count)}, true
	case y.count == 0:
		return column.Value{Null: true}, true
	case a.Func == query.Min:
		return readValue(y.first, a.Type), true
	case a.Func == query.Max:
		return readValue(column.String(invert([]byte(y.first))), a.Type), true
	}
	sum, fits := column.FromBig(&y.sum.Int)
	return column.Value{Number: sum, Null: !fits}, fits
}

// publish emits what has changed in a group, and stores it.
func (t *task) publish(turn *job.Turn, g *group, row change.Row, problem string, at int64) {
	switch {
	case bytes.Equal(row, g.emitted):
	case len(g.emitted) == 0:
		t.Shown++
		t.emit(turn, change.Insert, g.id, nil, row)
	case len(row) == 0:
		t.Shown--
		t.emit(turn, change.Delete, g.id, g.emitted, nil)
	default:
		t.emit(turn, change.Update, g.id, g.emitted, row)
	}
	if g.emitted = row; problem != g.problem {
		if g.problem == "" {
			g.since = at
		}
		g.problem = problem
		turn.Report(t.groupFinding(g))
	}
	if g.stored {
		t.Groups--
	}
	if t.exists(g) {
		t.Groups++
		t.State.Set(t.keyOf(groupKey, g.id), g.append(nil))
	} else if g.stored {
		t.State.Delete(t.keyOf(groupKey, g.id))
	}
}

func (t *task) emit(turn *job.Turn, op change.Op, id string, before, after change.Row) {
	if t.Wanted {
		turn.Emit(change.Change{Op: op, Schema: t.Output, Key: change.RowOf(id), Before: before, After: after})
	}
}

// restate emits the next lot of the groups that an order has asked for.
func (t *task) restate(turn *job.Turn) {
	if slices.ContainsFunc(turn.Orders, func(o job.Order) bool { return o.Act == job.Restate }) {
		t.Restating = []byte{groupKey}
	}
	if t.Restating == nil {
		return
	}
	from, left := t.Restating, t.lot
	t.Restating = nil
	t.State.Scan(from, []byte{groupKey + 1}, func(key, value []byte) bool {
		if left--; left < 0 {
			t.Restating = slices.Clone(key)
			return false
		}
		r := wire.Reader(column.String(value))
		if row := r.Text(); row != "" {
			t.emit(turn, change.Read, string(key[1:]), nil, change.Row(row))
		}
		return true
	})
}
