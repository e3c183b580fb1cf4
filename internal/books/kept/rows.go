package kept

import (
	"io"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/shelf"
	"github.com/tieout/tieout/internal/wire"
)

// A file of rows has their Shape as its header. A frame is a number of places, a bit for each that
// has a row, and then each column, packed. The fields have a value in every place, and the columns before them only for the rows.
const rowsFormat = "tieout rows 1\n"

// NewRowsFile starts a file of one side's rows.
func NewRowsFile(to io.Writer, s *Shape) (*Writer, error) { return newWriter(to, rowsFormat, s) }

func (r *Rows) columns(into []*column.Vector) []*column.Vector {
	into = append(into[:0], &r.Order, &r.Occurrence, &r.Optional, &r.Lines, &r.Amount, &r.Currency)
	for slot := range r.Fields.Cols {
		into = append(into, &r.Fields.Cols[slot])
	}
	return into
}

// RowsEncoder adds blocks to files of rows. It serves one goroutine.
type RowsEncoder struct {
	packer        shelf.Packer
	columns       []*column.Vector
	content, room []byte
}

// Write adds some rows, which are in file order. If packed is not nil, it has their fields, with all the batch's rows.
func (e *RowsEncoder) Write(w *Writer, r *Rows, live []int32, packed [][]byte) (err error) {
	if len(live) == 0 {
		return nil
	}
	places := len(live)
	if packed != nil {
		places = r.Fields.Len
	}
	out := wire.AppendInt(e.content[:0], places)
	bits := len(out)
	out = append(out, make([]byte, (places+7)/8)...)
	for i, at := range live {
		if packed == nil {
			at = int32(i)
		}
		out[bits+int(at>>3)] |= 1 << (at & 7)
	}
	e.columns = r.columns(e.columns)
	for _, v := range e.columns[:len(e.columns)-len(packed)] {
		out = wire.AppendText(out, column.String(e.packer.Pack(v, live)))
	}
	for _, field := range packed {
		out = wire.AppendText(out, column.String(field))
	}
	e.content = out
	e.room, err = w.frame(e.room, out)
	return err
}

// RowsReader reads a file of rows. Its blocks come in any order.
type RowsReader struct {
	Shape *Shape

	frames    *frames
	packer    shelf.Packer
	columns   []*column.Vector
	rows      Rows
	all, live []int32
}

// ReadRows starts on a file of rows.
func ReadRows(from io.Reader) (_ *RowsReader, err error) {
	r := &RowsReader{Shape: new(Shape)}
	r.frames, err = openFrames(from, rowsFormat, r.Shape)
	return r, err
}

// Next returns a block and the numbers of its rows, which last until the next, or nil at the end.
func (r *RowsReader) Next() (*Rows, []int32, error) {
	content, err := r.frames.next()
	if content == nil || err != nil {
		return nil, nil, err
	}
	in := wire.Reader(column.String(content))
	places := int(in.Int())
	r.live = r.live[:0]
	for at := range places {
		if in[at>>3]>>(at&7)&1 != 0 {
			r.live = append(r.live, int32(at))
		}
	}
	in, r.all, r.rows.Shape = in[(places+7)/8:], column.AllRows(r.all, len(r.live)), r.Shape
	r.rows.Fields.Shape(len(r.all), len(r.Shape.Fields))
	r.columns = r.rows.columns(r.columns)
	for i, v := range r.columns {
		if i < len(r.columns)-len(r.Shape.Fields) {
			r.packer.Unpack(v, wire.Bytes(in.Text()), len(r.all), r.all)
		} else {
			r.packer.Unpack(v, wire.Bytes(in.Text()), places, r.live)
		}
	}
	return &r.rows, r.all, nil
}

// Each visits the remaining blocks.
func (r *RowsReader) Each(visit func(rows *Rows, all []int32) error) error {
	for {
		rows, all, err := r.Next()
		if rows == nil || err != nil {
			return err
		}
		if err := visit(rows, all); err != nil {
			return err
		}
	}
}
