package kept

import (
	"io"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/shelf"
	"github.com/tieout/tieout/internal/wire"
)

// A file of rows has their Shape as its header. A frame is a count of rows, and then each column, packed.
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

// Write adds some rows, which are in file order.
func (e *RowsEncoder) Write(w *Writer, r *Rows, live []int32) (err error) {
	if len(live) == 0 {
		return nil
	}
	e.content, e.columns = wire.AppendInt(e.content[:0], len(live)), r.columns(e.columns)
	for _, v := range e.columns {
		e.content = wire.AppendText(e.content, column.String(e.packer.Pack(v, live)))
	}
	e.room, err = w.frame(e.room, e.content)
	return err
}

// RowsReader reads a file of rows. Its blocks come in any order.
type RowsReader struct {
	Shape *Shape

	frames  *frames
	packer  shelf.Packer
	columns []*column.Vector
	rows    Rows
	all     []int32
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
	r.all, r.rows.Shape = column.AllRows(r.all, int(in.Int())), r.Shape
	r.rows.Fields.Shape(len(r.all), len(r.Shape.Fields))
	r.columns = r.rows.columns(r.columns)
	for _, v := range r.columns {
		r.packer.Unpack(v, wire.Bytes(in.Text()), r.all)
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
