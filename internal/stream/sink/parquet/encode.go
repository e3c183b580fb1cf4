package parquet

import (
	"context"
	"io"
	"strconv"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/wire"
)

// groupBytes of values make a row group, which is held in memory until it is written.
const groupBytes = 32 << 20

// record is a group whose fields keep their order. The library's own sorts them by name.
type record struct {
	pq.Group
	fields []pq.Field
}

func (r *record) Fields() []pq.Field { return r.fields }

func (r *record) add(name string, node pq.Node) {
	r.Group[name] = node
	r.fields = append(r.fields, pq.Group{name: node}.Fields()...)
}

// encoder makes the rows of one file, in the order of its schema's columns.
type encoder struct {
	columns       []change.Column
	before, after []converter
	row           pq.Row
	id, origins   []byte
	unfit         []byte
}

func newEncoder(s *change.Schema) (*encoder, *pq.Schema) {
	e, root := &encoder{columns: s.Columns}, &record{Group: pq.Group{}}
	image := func() (pq.Node, []converter) {
		fields, converters := &record{Group: pq.Group{}}, []converter(nil)
		for _, c := range s.Columns {
			node, convert := typeOf(c)
			fields.add(c.Name, pq.Optional(node))
			converters = append(converters, convert)
		}
		return pq.Optional(fields), converters
	}
	var before, after pq.Node
	before, e.before = image()
	after, e.after = image()
	root.add("id", pq.String())
	root.add("op", pq.String())
	root.add("time", pq.Timestamp(pq.Microsecond))
	root.add("seq", pq.Int(64))
	root.add("committed", pq.Timestamp(pq.Microsecond))
	root.add("origin", pq.String())
	root.add("transaction", pq.String())
	root.add("position", pq.String())
	root.add("namespace", pq.Optional(pq.String()))
	root.add("origins", pq.Optional(pq.String()))
	root.add("before", before)
	root.add("after", after)
	root.add("unfit", pq.Optional(pq.String()))
	return e, pq.NewSchema("change", root)
}

// add takes a value, and how many of the optional fields down to it are there.
func (e *encoder) add(v pq.Value, present int) {
	e.row = append(e.row, v.Level(0, present, len(e.row)))
}

func (e *encoder) addText(text string) { e.add(pq.ByteArrayValue(wire.Bytes(text)), 0) }

func (e *encoder) addOptional(text []byte, present bool) {
	if present {
		e.add(pq.ByteArrayValue(text), 1)
	} else {
		e.add(pq.NullValue(), 0)
	}
}

// appendMember adds to a JSON object or array that is closed already, or is empty.
func appendMember(dst []byte, opening byte, text string) []byte {
	if len(dst) == 0 {
		dst = append(dst, opening)
	} else {
		dst[len(dst)-1] = ','
	}
	return change.AppendString(dst, text)
}

func (e *encoder) addImage(name string, converters []converter, r change.Row) {
	if len(r) == 0 {
		for range converters {
			e.add(pq.NullValue(), 0)
		}
		return
	}
	for i, convert := range converters {
		var cell change.Cell
		if cell, r = r.Next(); cell != nil {
			if v, fits := convert(column.String(cell)); fits {
				e.add(v, 2)
				continue
			}
			e.unfit = appendMember(e.unfit, '{', name+"."+e.columns[i].Name)
			e.unfit = append(change.AppendString(append(e.unfit, ':'), cell), '}')
		}
		e.add(pq.NullValue(), 1)
	}
}

func (e *encoder) rowOf(c *change.Change) pq.Row {
	e.row, e.id, e.origins, e.unfit = e.row[:0], c.AppendID(e.id[:0]), e.origins[:0], e.unfit[:0]
	e.add(pq.ByteArrayValue(e.id), 0)
	e.addText(c.Op.String())
	e.add(pq.Int64Value(c.Time), 0)
	e.add(pq.Int64Value(c.Seq), 0)
	e.add(pq.Int64Value(c.Committed), 0)
	e.addText(c.Origin)
	e.addText(c.Txn)
	e.addText(c.Position)
	e.addOptional(wire.Bytes(c.Namespace), c.Schema.Namespaced && c.Op != change.Truncate)
	if c.Op == change.Truncate {
		for _, origin := range c.Origins() {
			e.origins = append(appendMember(e.origins, '[', origin), ']')
		}
	}
	e.addOptional(e.origins, len(e.origins) > 0)
	e.addImage("before", e.before, c.Before)
	e.addImage("after", e.after, c.After)
	e.addOptional(e.unfit, len(e.unfit) > 0)
	return e.row
}

type counted struct {
	io.Writer
	size int64
}

func (c *counted) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.size += int64(n)
	return n, err
}

func newWriter(to io.Writer, schema *pq.Schema, more ...pq.WriterOption) *pq.GenericWriter[any] {
	// Every column has a page in memory. The first version of pages, and plain text, are what all readers know.
	page := min(max(8<<20/len(schema.Columns()), 4<<10), 256<<10)
	return pq.NewGenericWriter[any](to, append(more, schema, pq.Compression(&pq.Snappy), pq.PageBufferSize(page), pq.DataPageVersion(1), pq.DefaultEncodingFor(pq.ByteArray, &pq.Plain))...)
}

// encode writes a part as a Parquet file, and returns its size.
func encode(ctx context.Context, to io.Writer, from *spool, p *part) (int64, error) {
	e, schema := newEncoder(p.schema)
	out := &counted{Writer: to}
	w := newWriter(out, schema, pq.KeyValueMetadata("tieout.format", strconv.Itoa(format)), pq.KeyValueMetadata("tieout.schema", string(p.schema.Stored())))
	rows, held := make([]pq.Row, 1), 0
	err := from.each(p, func(c *change.Change) error {
		rows[0] = e.rowOf(c)
		if _, err := w.WriteRows(rows); err != nil {
			return err
		}
		if held += len(c.Before) + len(c.After) + len(e.id) + len(c.Origin) + len(c.Txn) + len(c.Position) + 8*len(e.row); held >= groupBytes {
			if held = 0; ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return w.Flush()
		}
		return nil
	})
	if err == nil {
		err = w.Close()
	}
	return out.size, err
}
