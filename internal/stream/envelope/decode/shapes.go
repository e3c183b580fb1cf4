package decode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/envelope"
	"github.com/tieout/tieout/internal/stream/source"
)

const (
	mostColumns = 4096
	// mostShapes are remembered for each table, since partitions pass an ALTER at different times.
	mostShapes = 4
)

// Rows is the rows of one event.
type Rows struct {
	Table *source.Table
	cells change.Row
	ends  []int // of each before image and each after image
}

// Each visits the rows in order, until an error.
func (r *Rows) Each(visit func(t *source.Table, before, after change.Row) error) error {
	from := 0
	for ends := range slices.Chunk(r.ends, 2) {
		if err := visit(r.Table, r.cells[from:ends[0]:ends[0]], r.cells[ends[0]:ends[1]:ends[1]]); err != nil {
			return err
		}
		from = ends[1]
	}
	return nil
}

// typed is a column, and how its values are written in messages.
type typed struct {
	change.Column
	encoding encoding
	labels   []string // of an enum or a set
}

// shape is a table as some messages describe it.
type shape struct {
	table    *source.Table
	name     string
	columns  []typed
	places   map[string]int
	declared string
	key      []string // as the messages have it
}

// image is the fields of one JSON object.
type image struct {
	names  []string
	values []gjson.Result
	placed []gjson.Result // in the order of a shape's columns
}

func (m *image) load(object gjson.Result) {
	m.names, m.values = m.names[:0], m.values[:0]
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			m.names, m.values = append(m.names, key.Str), append(m.values, value)
			return len(m.names) <= mostColumns
		})
	}
}

// place puts the fields in a shape's order. It returns one that the shape lacks or that comes twice, if there is any.
func (m *image) place(s *shape) (stranger string, ok bool) {
	m.placed = column.Sized(m.placed, len(s.columns))
	clear(m.placed)
	for i, name := range m.names {
		at, known := i, i < len(s.columns) && s.columns[i].Name == name
		if !known {
			at, known = s.places[name]
		}
		if !known || m.placed[at].Exists() {
			return name, false
		}
		m.placed[at] = m.values[i]
	}
	return "", true
}

// shapeOf returns the shape of an event's table. If the message declares no types, its columns are those of an image.
func (d *Decoder) shapeOf(e *Event, whole *image, declare func() []typed) (*shape, error) {
	d.loadKey(e.key)
	known := d.shapes[e.Name]
	for _, s := range known {
		if s.declared != e.declared.Raw || !slices.Equal(s.key, d.key) {
			continue
		}
		if s.declared != "" {
			return s, nil
		}
		if _, ok := whole.place(s); ok && len(whole.names) == len(s.columns) {
			return s, nil
		}
	}
	var columns []typed
	if e.declared.Raw != "" {
		columns = declare()
	} else {
		for _, name := range whole.names {
			columns = append(columns, d.orDeclared(typed{Column: change.Column{Name: name, Kind: change.Text}}))
		}
	}
	s, err := d.newShape(e, columns, known)
	if err != nil {
		return nil, err
	}
	d.shapes[s.table.Name] = append([]*shape{s}, known[:min(len(known), mostShapes-1)]...)
	return s, nil
}

func (d *Decoder) loadKey(key gjson.Result) {
	d.key = d.key[:0]
	if key.Type != gjson.JSON {
		return
	}
	key.ForEach(func(field, value gjson.Result) bool {
		if key.IsArray() {
			field = value
		}
		if field.Str != envelope.NamespaceField {
			d.key = append(d.key, field.Str)
		}
		return true
	})
}

// orDeclared gives a column the type that the capture's file has for it, if any.
func (d *Decoder) orDeclared(c typed) typed {
	if declared, ok := d.spec.Types[strings.ToLower(c.Name)]; ok {
		declared.Name = c.Name
		c.Column = declared
	}
	return c
}

// newShape keeps none of the message's bytes.
func (d *Decoder) newShape(e *Event, columns []typed, known []*shape) (*shape, error) {
	if len(columns) == 0 || len(columns) > mostColumns {
		return nil, d.foreign(fmt.Sprintf("its row does not have from 1 to %d columns", mostColumns))
	}
	t := &source.Table{Name: source.Name{Space: strings.Clone(e.Name.Space), Table: strings.Clone(e.Name.Table)}}
	s := &shape{table: t, name: t.String(), columns: columns, places: map[string]int{}, declared: strings.Clone(e.declared.Raw)}
	for _, old := range known { // the same columns keep their order
		if len(old.columns) == len(columns) && !slices.ContainsFunc(columns, func(c typed) bool { return !old.has(c.Name) }) {
			slices.SortFunc(columns, func(a, b typed) int { return old.places[a.Name] - old.places[b.Name] })
		}
	}
	for i := range columns {
		c := &columns[i]
		if s.has(c.Name) {
			return nil, d.foreign("it has the column " + fault.Quote(c.Name) + " twice")
		}
		c.Name, c.Type = strings.Clone(c.Name), strings.Clone(c.Type)
		s.places[c.Name], t.Columns = i, append(t.Columns, c.Column)
	}
	for _, name := range d.key {
		s.key = append(s.key, strings.Clone(name))
	}
	if !slices.ContainsFunc(s.key, func(name string) bool { return !s.has(name) }) {
		t.Key = s.key
	}
	for _, old := range known {
		if slices.Equal(old.table.Columns, t.Columns) && slices.Equal(old.table.Key, t.Key) {
			s.table = old.table
		}
	}
	return s, nil
}

func (s *shape) has(name string) bool {
	_, ok := s.places[name]
	return ok
}
