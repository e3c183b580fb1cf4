package matching

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/records"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/wire"
)

// What a person may order, beside the operations of changes.
const (
	replay change.Op = 100 + iota
	discard
)

// version is a change with only the cells that its side reads.
type version struct {
	id                   uint64
	op                   change.Op
	side                 int
	time, committed, seq int64
	origin, key          string // the key of a truncate is its origins
	// after is empty if the row goes, and before if it is not known.
	after, before image
	problem       string // why its cells cannot be picked
}

func (v *version) append(dst []byte) []byte {
	dst = append(binary.LittleEndian.AppendUint64(dst, v.id), byte(v.op), byte(v.side))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(v.time))
	dst = wire.AppendInt(wire.AppendInt(dst, v.time-v.committed), v.seq)
	dst = wire.AppendText(wire.AppendText(wire.AppendText(dst, v.origin), v.key), v.problem)
	return append(wire.AppendText(dst, string(v.before)), v.after...)
}

func (v *version) parse(body string) {
	v.id, v.op, v.side, v.time = word(body), change.Op(body[8]), int(body[9]), int64(word(body[10:]))
	in := wire.Reader(body[18:])
	v.committed = v.time - in.Int()
	v.seq = in.Int()
	v.origin = in.Text()
	v.key = in.Text()
	v.problem = in.Text()
	v.before = image(in.Text())
	v.after = image(in)
}

func idOf(side int, key string) uint64 { return xxh3.HashString(key) ^ uint64(side)*0x9e3779b97f4a7c15 }

// image is a cell for each of a typer's columns: a number that holds its length and the bits below, and its text.
type image string

const (
	plainCell  = 1 << iota
	absentCell // the table lacks the column
	cellBits   = iota
)

func appendCell(dst []byte, text string, plain bool) []byte {
	head := len(text) << cellBits
	if plain {
		head |= plainCell
	}
	return append(wire.AppendInt(dst, head), text...)
}

func (i image) cells(dst []records.Cell) []records.Cell {
	for in := wire.Reader(i); in != ""; {
		head := in.Int()
		dst, in = append(dst, records.Cell{Text: string(in[:head>>cellBits]), Plain: head&plainCell != 0}), in[head>>cellBits:]
	}
	return dst
}

// each visits the cells of the columns that the table has.
func (i image) each(visit func(column int, text string)) {
	for at, in := 0, wire.Reader(i); in != ""; at++ {
		head := in.Int()
		if head&absentCell == 0 {
			visit(at, string(in[:head>>cellBits]))
		}
		in = in[head>>cellBits:]
	}
}

// The places of columns that are not there.
const (
	onlyShown = -1
	absent    = -2
)

// picker finds a side's columns in the rows of one schema.
type picker struct {
	places []int // or onlyShown, or absent
	kinds  []change.Kind
	faults fault.List
}

func newPicker(s *plan.Side, columns []format.Field, schema *change.Schema) *picker {
	var headings []string
	for _, c := range schema.Columns {
		headings = append(headings, c.Name)
	}
	// A heading may be that of the nightly file, and the table's column then has the field's own name.
	columns = slices.Clone(columns)
	found := heading.Locate(s.Live.Place, headings, columns)
	for i, at := range found.Cells {
		if named := []format.Field{{Name: columns[i].Name, Column: columns[i].Name}}; at < 0 && heading.Locate(s.Live.Place, headings, named).Found > 0 {
			columns[i].Column = columns[i].Name
		}
	}
	found = heading.Locate(s.Live.Place, headings, columns)
	p := &picker{places: found.Cells, kinds: make([]change.Kind, len(columns)), faults: found.Twice}
	for i, at := range p.places {
		if at >= 0 {
			p.kinds[i] = schema.Columns[at].Kind
		} else if p.places[i] = onlyShown; !isOnlyShown(s, columns[i]) {
			p.places[i] = absent
			p.faults = append(p.faults, &fault.Error{
				Place: s.Live.Place, Problem: "the table " + schema.Table + " has no column " + fault.Quote(columns[i].Column) + ", which " + s.Name + " reads",
				Mend: cmp.Or(fault.DidYouMean(columns[i].Column, headings), "name one of its columns with column:, or take the field out"),
			})
		}
	}
	return p
}

func isOnlyShown(s *plan.Side, f format.Field) bool {
	return slices.ContainsFunc(s.Live.Fields[len(s.Live.Fields)-s.Live.Shown:], func(shown format.Field) bool { return shown.Name == f.Name })
}

func (p *picker) isPlain(i int) bool { return p.kinds[i] != change.Text }

var noDate = []byte("0000-00-00") // MySQL's

func (p *picker) appendImage(dst []byte, cells []change.Cell) []byte {
	for i, at := range p.places {
		var cell change.Cell
		if at >= 0 {
			cell = cells[at]
		} else if at == absent {
			dst = append(dst, absentCell)
			continue
		}
		if len(cell) >= len(noDate) && cell[4] == '-' && p.isPlain(i) && bytes.HasPrefix(cell, noDate) {
			cell = nil
		}
		dst = appendCell(dst, column.String(cell), p.isPlain(i))
	}
	return dst
}

// picking is a task's scratch for the first step.
type picking struct {
	pickers                 [2]map[*change.Schema]*picker
	cells                   []change.Cell
	identity, after, before []byte
}

func (t *task) pickerOf(side int, schema *change.Schema) *picker {
	p := t.pickers[side][schema]
	if p == nil {
		const most = 64
		if t.pickers[side] == nil || len(t.pickers[side]) == most {
			t.pickers[side] = map[*change.Schema]*picker{}
		}
		p = newPicker(t.plan.Sides[side], t.rules[side].typer.columns, schema)
		t.pickers[side][schema] = p
	}
	return p
}

// pick sends each change to the partition that owns its row.
func (t *task) pick(changes []*change.Change) {
	for _, c := range changes {
		for side, table := range t.tables {
			if c.Schema.Table == table {
				t.pickFor(side, c)
			}
		}
	}
}

func (t *task) pickFor(side int, c *change.Change) {
	v := version{op: c.Op, side: side, time: c.Time, committed: c.Committed, seq: c.Seq, origin: c.Origin}
	if c.Op == change.Truncate {
		v.key = column.String(c.Key)
		t.turn.Broadcast(v.append(t.envelope(truncated, t.source.number)))
		return
	}
	t.identity = c.Identity(t.identity[:0])
	v.key = column.String(t.identity)
	v.id = idOf(side, v.key)
	p := t.pickerOf(side, c.Schema)
	if len(p.faults) > 0 {
		v.problem = p.faults[0].Problem + "; " + p.faults[0].Mend
	}
	if c.Op != change.Delete {
		t.cells = c.After.Cells(t.cells)
		t.after = p.appendImage(t.after[:0], t.cells)
		v.after = image(column.String(t.after))
	}
	if len(c.Before) > 0 && !t.upserts[side] {
		t.cells = c.Before.Cells(t.cells)
		t.before = p.appendImage(t.before[:0], t.cells)
		v.before = image(column.String(t.before))
	}
	t.send(v.append(t.envelope(changed, t.source.number)))
}
