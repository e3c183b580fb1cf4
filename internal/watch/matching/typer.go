package matching

import (
	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/derived"
	"github.com/tieout/tieout/internal/format/records"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// typer reads cells as a run reads those of a query: it is a table that never ends, whose next block is whatever it was last given.
type typer struct {
	columns []format.Field // from which the side's fields are made
	room    int

	table  format.Table
	cursor format.Cursor
	images []image
	cells  []records.Cell
}

func newTyper(s *plan.Side, mostRows int) (_ *typer, err error) {
	t, o := new(typer), s.Live.Options
	in := format.Input{Name: s.Name, Fields: s.Live.Fields, MostRows: mostRows, Options: format.Options{DecimalMark: o.DecimalMark, DateOrder: o.DateOrder, Calendar: o.Calendar}}
	t.table, err = derived.Open(in, func(in format.Input) (format.Table, error) {
		source := records.Source{Once: true, Close: func() error { return nil }, Read: func(out records.Output) (err error) {
			for t.room = out.Room(); err == nil; {
				err = out.Part(0, t.list)
			}
			return err
		}}
		for i := range in.Fields {
			source.Cells = append(source.Cells, i)
		}
		t.columns = in.Fields
		return records.NewTable(in, source)
	})
	if err != nil {
		return nil, err
	}
	t.cursor = t.table.Cursor()
	t.read(nil) // to learn the room
	return t, nil
}

func (t *typer) list(rows records.Rows) {
	for i, image := range t.images {
		t.cells = image.cells(t.cells[:0])
		_ = rows.Row(int64(i+1), t.cells, "") // those of a part never fail
	}
}

// read types at most room images. Their lines count from 1.
func (t *typer) read(images []image) *format.Block {
	t.images = images
	block, _ := t.cursor.Next() // the source ends only when it is closed
	t.images = nil
	return block
}

func (t *typer) close() { _ = t.table.Close() } // it holds no file

// fingerprint mixes into each row's print the values of some fields.
func fingerprint(prints []uint64, b *column.Batch, fields []format.Field) {
	for _, f := range fields {
		v := &b.Cols[f.Slot]
		for r := range prints {
			var h uint64
			switch {
			case v.IsNull(r):
				h = 0x6e756c6c6e756c6c
			case len(v.Texts) > 0:
				h = xxh3.HashString(v.Texts[r])
			default:
				n := v.Number(r)
				h = row.Mix(n.Lo) + uint64(n.Hi)
			}
			prints[r] = row.Mix(prints[r] + h)
		}
	}
}
