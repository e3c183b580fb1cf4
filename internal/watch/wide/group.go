package wide

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// group is the rows of a child or a lookup that have one join key. No change of it reads more than a few keys.
type group struct {
	*join
	key     string
	members int64
	running []running
}

func loadGroup(j *join, key string, stored change.Row) *group {
	g := &group{join: j, key: key, running: make([]running, len(j.tallies))}
	if stored != nil {
		cell, rest := stored.Next()
		g.members, _ = binary.Varint(cell)
		for i := range g.running {
			rest = g.running[i].load(rest, &j.tallies[i])
		}
	}
	return g
}

// replace takes back what a row gave, and adds what it gives now. Either may be nothing.
func (g *group) replace(s *state, id string, was, now change.Row) {
	if len(was) > 0 {
		g.members--
	}
	if len(now) > 0 {
		g.members++
	}
	next := func(r *change.Row) (x given) {
		if len(*r) > 0 {
			x.mark, *r = r.Next()
			x.value, *r = r.Next()
		}
		return x
	}
	for i := range g.tallies {
		before, after := next(&was), next(&now)
		if sameCell(before.mark, after.mark) && sameCell(before.value, after.value) {
			continue
		}
		if before.mark != nil {
			g.apply(s, i, id, before, -1)
		}
		if after.mark != nil {
			g.apply(s, i, id, after, 1)
		}
	}
}

func sameCell(a, b change.Cell) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func (g *group) entry(s *state, tally int, place string) []byte {
	return append(append(s.key(entries, g.key), byte(tally)), place...)
}

func (g *group) apply(s *state, i int, id string, x given, sign int64) {
	t, r := &g.tallies[i], &g.running[i]
	if t.distinct {
		key := g.entry(s, i, column.String(x.mark))
		had, _ := binary.Varint(s.Get(key))
		if had+sign == 0 {
			s.Delete(key)
		} else if s.Set(key, binary.AppendVarint(nil, had+sign)); had > 0 {
			return
		}
	}
	r.count += sign
	if t.sums() {
		number, _ := column.ParseNumber(column.String(x.value), t.scale) // gather has read it
		if sign < 0 {
			number = number.Neg()
		}
		r.total.Add(&r.total, number.Big())
	}
	if !t.picks() {
		return
	}
	joined := append(bytes.Clone(x.mark), id...)
	if t.function == "last" {
		invert(joined[len(x.mark):])
	}
	switch place := column.String(joined); {
	case sign < 0 && !r.gone && place == r.best:
		r.gone = true
	case sign < 0:
		s.Delete(g.entry(s, i, place))
	case r.count > 1 && place > r.best:
		s.Set(g.entry(s, i, place), change.AppendCell(nil, x.value))
	default:
		if r.count > 1 && !r.gone {
			s.Set(g.entry(s, i, r.best), change.AppendCell(nil, r.value))
		}
		r.best, r.gone, r.value = place, false, x.value
	}
}

// store picks anew where a picked row has gone, and writes the group.
func (g *group) store(s *state) {
	if g.members == 0 {
		s.Delete(s.key(groups, g.key))
		return
	}
	stored := change.Append(nil, binary.AppendVarint(nil, g.members))
	for i := range g.running {
		r := &g.running[i]
		if r.count == 0 {
			r.best, r.value = "", nil
		} else if r.gone {
			// Starting at the bound passes over what has been deleted before.
			prefix := bytes.Clone(g.entry(s, i, ""))
			s.Scan(g.entry(s, i, r.best), job.After(prefix), func(key, value []byte) bool {
				r.best = string(key[len(prefix):])
				r.value, _ = change.Row(bytes.Clone(value)).Next()
				return false
			})
			s.Delete(g.entry(s, i, r.best))
		}
		stored = r.append(stored, &g.tallies[i])
	}
	s.Set(s.key(groups, g.key), stored)
}

// summary returns what a wide row needs of a group: its problem or null, and a cell for each of the join's slots.
// It is empty for a group with no rows.
func (g *group) summary() change.Row {
	if g.members == 0 {
		return nil
	}
	trouble, _ := g.running[0].result(&g.tallies[0])
	if g.role == lookup {
		if g.members > 1 {
			return ambiguous(g.join, g.members)
		}
		return append(change.AppendCell(nil, trouble), g.running[1].value...)
	}
	var cells change.Row
	for i := 1; i < len(g.tallies); i++ {
		cell, fits := g.running[i].result(&g.tallies[i])
		if cells = change.AppendCell(cells, cell); !fits && trouble == nil {
			detail := fmt.Sprintf("%s.%s has more than %d digits; look for a wrong amount", g.name, g.tallies[i].column.Name, column.MaxDigits)
			trouble = (&problem{Reason: "expression", Detail: detail}).cell()
		}
	}
	return append(change.AppendCell(nil, trouble), cells...)
}

// ambiguous is the summary of a lookup that would give a root several rows.
func ambiguous(j *join, rows int64) change.Row {
	detail := fmt.Sprintf("the lookup %s finds %d rows; remove all but one, or narrow its on: or where:", j.name, rows)
	return change.AppendCell(nil, (&problem{Reason: "ambiguous", Detail: detail}).cell())
}

// regroup is the third step.
func (t *task) regroup(turn *job.Turn) {
	type touched struct {
		*group
		before change.Row
		time   int64
	}
	var all []*touched
	byKey := map[string]*touched{}
	for message := range turn.Inbox() {
		r := wire.Reader(column.String(message[1:]))
		if message[0] == sweeping {
			t.unsettled = true
			continue
		}
		if message[0] == holding {
			delete(t.unclaimed, r.Text())
			continue
		}
		time, key, id, was, now := r.Int(), r.Text(), r.Text(), r.Text(), r.Text()
		g := byKey[key]
		if g == nil {
			g = &touched{group: loadGroup(t.joins[key[0]], key, t.state.get(groups, key)), time: time}
			g.before, byKey[key], all = g.summary(), g, append(all, g)
		}
		g.time = min(g.time, time)
		g.replace(t.state, id, wire.Bytes(was), wire.Bytes(now))
	}
	for _, g := range all {
		g.store(t.state)
		switch after := g.summary(); {
		case bytes.Equal(g.before, after):
		case g.direct:
			t.dirty.add(g.key[1:], g.time)
		default:
			turn.Broadcast(t.message(summarized, g.time, g.key, column.String(after)))
		}
	}
}
