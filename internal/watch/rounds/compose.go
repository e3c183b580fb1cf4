package rounds

import (
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/board"
)

// compose makes a round's commit, and brings the checkpoint up to date with its outcome.
func (l *leader) compose(p *plan, s *setup, all *outcome) *bus.Batch {
	c, batch := l.checkpoint, &bus.Batch{Records: all.Records, Safe: map[string]int64{}, Notes: map[string][]byte{}}
	if ends := endDiscarded(p); ends != nil {
		batch.Records = append(ends, batch.Records...)
	}
	if s != nil {
		l.describe(batch, all)
		batch.Records = append(l.truncations(s, p.EmitAt-1), batch.Records...)
	}
	for note, schema := range all.Schemas {
		if l.Bus.Notes().Get(note) == nil {
			batch.Notes[note] = schema
		}
	}
	l.quarantine(batch, p.EmitAt, all.Damaged)
	l.obey(batch, p)
	c.Again, c.Changes = all.Again, c.Changes+all.Changes
	for i, j := range l.jobs {
		now := c.Jobs[j.Name()]
		now.Through, now.Lacking = l.crew.Rounds[i].Through, p.Standings[i].Lacking
		c.Jobs[j.Name()] = now
	}
	if l.endEarlier(batch, p, all); board.CloseRound(batch) {
		c.Reported = p.EmitAt
	}
	l.noteDecided(all)
	all.Why = l.why(all)
	if c.Again {
		return batch
	}
	for _, id := range c.Doing {
		board.Done(batch, id)
		l.done[id] = true
	}
	if c.Doing = nil; all.Checked > c.Checked {
		c.Checked, c.Undecided, c.Reported, batch.Safe[board.Findings] = all.Checked, 0, 0, all.Checked
	}
	for i, j := range l.jobs {
		if l.crew.Rounds[i].Whole && l.published(j) {
			batch.Safe[j.Writes()] = p.EmitAt
		}
	}
	return batch
}

// why says what keeps Checked below Through.
func (l *leader) why(all *outcome) string {
	c := l.checkpoint
	for _, j := range l.jobs {
		if c.Jobs[j.Name()].Lacking {
			return c.whyLacking(j.Name())
		}
	}
	if all.Why == "" && c.Again && c.Checked < c.Through {
		return "a job is still working on the last changes"
	}
	return all.Why
}

// describe tells readers the schema of each input and output.
func (l *leader) describe(batch *bus.Batch, all *outcome) {
	tables := map[string]*change.Schema{}
	for _, in := range l.Inputs {
		tables[in.Table] = in
	}
	for _, j := range l.jobs {
		if j.Output != nil {
			tables[j.Writes()] = j.Output
		}
	}
	for table, schema := range tables {
		all.Schemas[schema.ID().Note()] = schema.Stored()
		if was, _ := board.Tables.Get(l.View, table); was == nil || was.Schema != schema.ID() { // one that cannot be read is replaced
			board.Tables.Put(batch, table, &board.Table{Schema: schema.ID()})
		}
	}
	for table := range l.Bus.Notes().Under(string(board.Tables)) {
		if tables[table] == nil {
			batch.Notes[string(board.Tables)+table] = nil
		}
	}
}

// truncations empty the outputs whose rows are all to come again.
func (l *leader) truncations(s *setup, at int64) (records []bus.Record) {
	for _, i := range slices.Concat(s.Rebuilt, s.Restated) {
		if j := l.jobs[i]; l.published(j) && j.NeedsAllRows {
			records = append(records, bus.Record{Stream: j.Writes(), Time: at, Value: truncation(j, at).AppendStored(nil)})
		}
	}
	return records
}

// points returns each table's safe point as far as all processes have read it, and what holds it if there is no more to read.
func (l *leader) points(offers []*backlog.Offer) map[string]state.Point {
	points := map[string]state.Point{}
	for _, o := range offers {
		for table, safe := range o.Safe {
			if was, seen := points[table]; !seen || safe < was.Safe {
				points[table] = state.Point{Safe: safe}
			}
		}
	}
	// These notes are only for people, so one that cannot be read is left out.
	var published *state.Points
	if l.Capture != nil {
		published, _ = state.Published.Get(l.Capture.View, "")
	}
	for table, read := range points {
		if l.Watch.IsCaptured(table) {
			if published != nil && (*published)[table].Safe <= read.Safe {
				read.HeldBy, read.Why = (*published)[table].HeldBy, (*published)[table].Why
			}
		} else if input, _ := board.Tables.Get(l.View, table); input != nil {
			read.Why = input.Why
		}
		points[table] = read
	}
	return points
}
