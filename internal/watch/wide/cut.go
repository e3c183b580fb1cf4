package wide

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// image is one row of a source.
type image struct {
	schema    *change.Schema
	namespace string
	row       change.Row
}

// share is what a wide table needs of a source's row. It is empty for a row that has no part in it.
type share struct {
	// key is the row's group. A root has none, and neither has a row whose key cannot be worked out.
	key string
	// A root's gift is its problem or null, and the cells that are kept. That of a member of a group is a mark and a
	// value for each tally. That of any other row is its problem.
	gift change.Row
}

// cutter cuts the rows of one source down to their shares.
type cutter struct {
	*join
	*frame
	// The rest is about the last schema met: where it has the columns, and which it spells in another way.
	last    *change.Schema
	places  []int
	altered []bool
	row     []change.Cell
}

func newCutter(j *join) *cutter { return &cutter{join: j, frame: newFrame(j.read)} }

func (c *cutter) load(row int32, in image) {
	if in.schema != c.last {
		c.last, c.places, c.altered = in.schema, nil, nil
		for _, wanted := range c.read {
			at := cells.Find(in.schema.Columns, wanted.Name)
			c.places, c.altered = append(c.places, at), append(c.altered, at >= 0 && spelling(in.schema.Columns[at]) != spelling(wanted))
		}
	}
	c.row = in.row.Cells(c.row)
	for slot, at := range c.places {
		var cell change.Cell
		if at >= 0 {
			cell = c.row[at]
		} else if c.read[slot].Name == namespaceColumn {
			cell = append(change.Cell{}, in.namespace...)
		} else {
			c.lack(slot, row, missing(c.table, c.read[slot], c.readAt[slot]))
		}
		if c.altered[slot] {
			if spelled, err := respell(cell, c.read[slot]); err == nil {
				cell = spelled
			} else if c.query != nil {
				c.fail(row, unreadable(c.read[slot], cell, err, "mend the value, or the type that the lookup gives it"))
			} else {
				c.fail(row, unreadable(c.read[slot], cell, err, "the column has been altered, so start the watch again"))
			}
		}
		c.cells[slot][row] = cell
	}
}

func (c *cutter) cut(images []image) []share {
	rows, shares := c.reset(len(images)), make([]share, len(images))
	for i, in := range images {
		c.load(int32(i), in)
	}
	rows = c.filter(c.filters, rows)
	if c.role == root {
		for _, row := range rows {
			shares[row].gift = c.appendKept(change.AppendCell(make(change.Row, 0, len(images[row].row)+8), c.problems[row].cell()), row)
		}
		return shares
	}
	// A row with a null key joins nothing, and so its other problems do no harm.
	earlier := c.problems
	c.problems = make([]*problem, len(images))
	keys, _ := c.keys(c.join, c.ownKey, rows)
	members := rows[:0:0]
	for _, row := range rows {
		if c.problems[row] != nil {
			shares[row].gift = change.Row(c.blame(row).cell())
		} else if keys[row] != "" {
			members = append(members, row)
		}
	}
	c.problems = earlier
	c.judge(c.rules, members)
	var gathered [][]given
	for i := 1; c.role == child && i < len(c.tallies); i++ {
		gathered = append(gathered, c.tallies[i].gather(c.frame, members))
	}
	for _, row := range members {
		gift := append(make(change.Row, 0, 64), 0, 0)
		if c.problems[row] != nil {
			gift = change.Append(change.Append(gift[:0], ""), c.blame(row).cell())
		}
		if c.role == lookup {
			gift = change.Append(change.Append(gift, ""), c.appendKept(nil, row))
		}
		for _, all := range gathered {
			gift = change.AppendCell(change.AppendCell(gift, all[row].mark), all[row].value)
		}
		shares[row] = share{keys[row], gift}
	}
	return shares
}

func (c *cutter) appendKept(dst change.Row, row int32) change.Row {
	for _, slot := range c.kept {
		dst = change.AppendCell(dst, c.cells[slot][row])
	}
	return dst
}

// blame returns a row's problem, with the row.
func (c *cutter) blame(row int32) *problem {
	p := *c.problems[row]
	var values change.Row
	for slot := range c.read {
		values = change.AppendCell(values, c.cells[slot][row])
	}
	p.Source = &blamed{Name: c.name, Key: readableKey(c.read[:c.identity], values), Row: exhibit(c.read, values)}
	if p.Source.Key == "" {
		p.Detail = "a row of " + c.name + ": " + p.Detail
	} else {
		p.Detail = c.name + " " + p.Source.Key + ": " + p.Detail
	}
	return &p
}

// route is the first step.
func (t *task) route(turn *job.Turn) {
	byTable := map[string][]*change.Change{}
	for _, c := range turn.Changes {
		byTable[c.Schema.Table] = append(byTable[c.Schema.Table], c)
	}
	for _, j := range t.joins {
		for changes := byTable[j.table]; len(changes) > 0; {
			n := 0
			for size := 0; n < min(len(changes), batchRows) && size < batchBytes; n++ {
				size += len(changes[n].After)
			}
			t.routeBatch(turn, j, changes[:n])
			changes = changes[n:]
		}
		t.cutters[j.number].reset(0)
	}
}

func (t *task) routeBatch(turn *job.Turn, j *join, changes []*change.Change) {
	images := make([]image, 0, len(changes))
	for _, c := range changes {
		if len(c.After) > 0 {
			images = append(images, image{c.Schema, c.Namespace, c.After})
		}
		if len(c.Before) > 0 && j.query != nil {
			images = append(images, image{c.Schema, c.Namespace, c.Before})
		}
	}
	shares := t.cutters[j.number].cut(images)
	next := func(image change.Row) (s share) {
		if len(image) > 0 {
			s, shares = shares[0], shares[1:]
		}
		return s
	}
	var id []byte
	for _, c := range changes {
		message := func(kind byte, parts ...string) []byte {
			return wire.AppendInt(append(t.message(kind, c.Time, parts...), j.number), c.Seq)
		}
		switch now := next(c.After); {
		case c.Op == change.Truncate:
			turn.Broadcast(message(truncated, c.Origin, "", "", column.String(c.Key)))
		case j.query != nil:
			if was := next(c.Before); was.key != "" && was.key != now.key {
				turn.Broadcast(message(invalidated, c.Origin, "", was.key, ""))
			}
			if now.key != "" {
				turn.Broadcast(message(invalidated, c.Origin, "", now.key, ""))
			}
		default:
			id = j.appendIdentity(id[:0], c)
			turn.Send(turn.Owner(id), message(changed, c.Origin, column.String(id), now.key, column.String(now.gift)))
		}
	}
}
