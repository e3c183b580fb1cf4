package invariant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

const (
	batchRows = 1024
	// Limits on what one member gives.
	mostKeyBytes   = 2 << 10
	mostValueBytes = 64 << 10
)

// sifter works out what changes mean to one feed. It keeps nothing between them.
type sifter struct {
	*loader
	rule  *rule
	index int
	// derived says that another job makes the table, so that a snapshot reaches it as inserts and updates.
	derived bool
	// partial says that its changes in this round may be part of one, or the last part.
	partial bool
	// own takes the place of an item's name, in a replay.
	own string

	ev                 expr.Evaluator
	items              []item
	rows               []int32
	key, values        []byte
	evidence, outgoing []byte
}

// sift sends each of a round's changes that is the feed's to the ledger.
func (s *sifter) sift(t *job.Turn, changes []*change.Change, as kind) {
	for _, c := range changes {
		switch {
		case c.Schema.Table != s.table, s.changes && c.Op == change.Read:
			continue
		case !s.changes && c.Op == change.Truncate:
			s.evidence = c.AppendJSON(s.evidence[:0])
			m := sifted{kind: truncated, stamp: stampOf(c), feed: s.index, name: string(c.Key), evidence: column.String(s.evidence)}
			t.Broadcast(m.append(nil))
			continue
		case s.changes && c.Op == change.Delete:
			s.add(c, c.Before, false)
		case !s.changes && len(c.Before) > 0 && !s.rule.single:
			s.add(c, c.Before, true)
			fallthrough
		default:
			s.add(c, c.After, false)
		}
		if len(s.items) >= batchRows {
			s.flush(t, as)
		}
	}
	s.flush(t, as)
}

func stampOf(c *change.Change) stamp { return stamp{max(c.Time, 1), c.Source(), c.Seq} }

func (s *sifter) add(c *change.Change, row change.Row, earlier bool) {
	s.items = slices.Grow(s.items, 1)[:len(s.items)+1]
	it := &s.items[len(s.items)-1]
	*it = item{Change: c, row: row, earlier: earlier, memberships: it.memberships[:0], name: s.own}
}

func (s *sifter) flush(t *job.Turn, as kind) {
	if len(s.items) == 0 {
		return
	}
	s.load(s.items)
	for _, set := range s.sets {
		s.ev.Reset()
		if rows := s.membersOf(set); s.rule.single {
			s.checkEach(rows)
		} else {
			s.group(set, rows)
		}
	}
	for i := range s.items {
		if !s.items[i].earlier {
			s.send(t, i, as)
		}
		s.items[i].Change, s.items[i].row = nil, nil
	}
	s.items = s.items[:0]
}

func (s *sifter) membersOf(set *set) []int32 {
	s.rows = s.rows[:0]
	for i := range s.items {
		if s.changes || len(s.items[i].row) > 0 {
			s.rows = append(s.rows, int32(i))
		}
	}
	rows := s.rows
	for _, where := range set.where {
		rows = s.ev.Filter(where, expr.Input{&s.batch}, rows)
	}
	for _, r := range rows {
		s.items[r].problem = cmp.Or(s.items[r].problem, s.items[r].latent)
	}
	return rows
}

func (s *sifter) eval(all []*expr.Expr, rows []int32) (results []*column.Vector) {
	for _, e := range all {
		results = append(results, s.ev.Eval(e, expr.Input{&s.batch}, rows))
	}
	for _, f := range s.ev.Failures {
		s.items[f.Row].problem = cmp.Or(s.items[f.Row].problem, strings.TrimSuffix(f.Problem+"; "+f.Mend, "; "))
	}
	return results
}

// checkEach makes a group of each member that fails a check.
func (s *sifter) checkEach(rows []int32) {
	var checks []*expr.Expr
	for _, c := range s.rule.checks {
		checks = append(checks, c.Expr)
	}
	results := s.eval(checks, rows)
	for _, r := range rows {
		if failedAt(results, int(r)) != 0 {
			s.standAlone(&s.items[r], s.sets[0], s.rule.explain(results, &s.batch, int(r), nil))
		}
	}
}

func (s *sifter) group(set *set, rows []int32) {
	wanted := slices.Clip(set.by)
	for _, slot := range set.measures {
		wanted = append(wanted, s.rule.measures[slot].arg)
	}
	results := s.eval(wanted, rows)
	keys, args := results[:len(set.by)], results[len(set.by):]
	for _, r := range rows {
		it := &s.items[r]
		if k := slices.IndexFunc(keys, func(v *column.Vector) bool { return v.IsNull(int(r)) }); k >= 0 {
			s.standAlone(it, set, s.rule.keyless(set, k))
			continue
		}
		s.key, s.values = appendCells(append(s.key[:0], keyedGroup), keys, int(r)), appendCells(s.values[:0], args, int(r))
		if len(s.key) > mostKeyBytes || len(s.values) > mostValueBytes {
			it.problem = cmp.Or(it.problem, fmt.Sprintf("by: gives %d bytes and the checks read %d, where the limits are %d and %d; read less of long text, as with left(text, 200)",
				len(s.key), len(s.values), mostKeyBytes, mostValueBytes))
			continue
		}
		it.memberships = membership{set.index, column.String(s.key), column.String(s.values)}.append(it.memberships)
	}
}

func appendCells(dst []byte, vectors []*column.Vector, r int) []byte {
	for _, v := range vectors {
		dst = appendCell(dst, v.Value(r), v.Type)
	}
	return dst
}

func (s *sifter) standAlone(it *item, set *set, v verdict) {
	s.key = append(append(s.key[:0], loneGroup, byte(set.index)), s.nameOf(it)...)
	it.memberships = membership{set.index, column.String(s.key), v.stored()}.append(it.memberships)
}

func (s *sifter) nameOf(it *item) string {
	if it.name == "" {
		it.name = nameOf(it.Change, s.changes)
	}
	return it.name
}

func (s *sifter) send(t *job.Turn, i int, as kind) {
	it := &s.items[i]
	plain := s.changes && it.problem == "" && as == written // the ledger has nothing to look up
	if plain && len(it.memberships) == 0 {
		return
	}
	m := sifted{kind: as, stamp: stampOf(it.Change), feed: s.index, origin: it.Origin, problem: it.problem}
	if as == written && !s.changes && (it.Op == change.Read || s.partial) {
		m.kind = read
	}
	if i > 0 && s.items[i-1].earlier && s.items[i-1].problem == "" {
		m.was = memberships(column.String(s.items[i-1].memberships))
	}
	if s.evidence = s.evidence[:0]; it.problem != "" {
		s.evidence = appendHeld(s.evidence, it.Change, s.inputs)
	} else if m.now = memberships(column.String(it.memberships)); m.now != "" || !s.rule.single {
		s.evidence = appendEvidence(s.evidence, it.Change, nil)
	}
	m.evidence = column.String(s.evidence)
	to := int(uint64(m.time+m.seq) % uint64(len(t.Out)))
	if !plain {
		m.name = s.nameOf(it)
		to = t.Owner(wire.Bytes(m.name))
	}
	s.outgoing = m.append(s.outgoing[:0])
	t.Send(to, s.outgoing)
}
