package decode

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// loadImages finds the shape of an event with at most one before image and one after
// image, and puts those that its operation needs in that shape's order. The others are nil.
func (d *Decoder) loadImages(e *Event, declare func() []typed) (s *shape, before, after *image, err error) {
	widest := &d.images[0]
	if widest.names = widest.names[:0]; e.What == Update || e.What == Delete {
		before = &d.images[0]
		if before.load(e.before); len(before.names) == 0 {
			return nil, nil, nil, d.partial(e, "has no before image")
		}
	}
	if e.What != Delete {
		after = &d.images[1]
		if after.load(e.after); len(after.names) == 0 {
			return nil, nil, nil, d.partial(e, "has no after image")
		}
		if len(after.names) > len(widest.names) {
			widest = after
		}
	}
	if s, err = d.shapeOf(e, widest, declare); err != nil {
		return nil, nil, nil, err
	}
	for _, m := range [...]*image{before, after} {
		if m != nil {
			if err := d.placeWhole(e, s, m); err != nil {
				return nil, nil, nil, err
			}
		}
	}
	return s, before, after, nil
}

func (d *Decoder) placeWhole(e *Event, s *shape, m *image) error {
	if stranger, ok := m.place(s); !ok {
		return d.partial(e, "does not have the column "+fault.Quote(stranger)+" once in each of its parts")
	}
	for i := range m.placed {
		if !m.placed[i].Exists() {
			return d.partial(e, "lacks the column "+fault.Quote(s.columns[i].Name))
		}
	}
	return nil
}

var operations = map[What]string{Read: "a snapshot's row", Insert: "an insert", Update: "an update", Delete: "a delete"}

func (d *Decoder) partial(e *Event, problem string) error {
	return failure(fmt.Sprintf("%s of %s %s", operations[e.What], e.Name, problem), d.format.partial)
}

// checkWidth catches a writer that leaves out the columns that did not change. Its
// updates look whole, but for having fewer columns than its inserts.
func (d *Decoder) checkWidth(e *Event, s *shape) error {
	width, least := len(s.columns), d.Widths[s.name]
	if len(d.spec.Widths) > 0 {
		if declared, ok := d.spec.Widths[strings.ToLower(s.name)]; ok {
			least = declared
		}
	}
	switch inserted := e.What == Insert || e.What == Read; {
	case inserted && (d.Widths[s.name] == 0 || width < d.Widths[s.name]):
		d.Widths[s.name], d.Learnt = width, true
	case !inserted && width < least:
		return failure(fmt.Sprintf("%s of %s has %d columns, where a whole row has %d", operations[e.What], s.name, width, least),
			fmt.Sprintf("%s; or if a column was dropped, add %s: %d under widths: on this source", d.format.partial, s.name, width))
	}
	return nil
}

// addRow decodes two images that are in a shape's order, or nil.
func (d *Decoder) addRow(s *shape, before, after *image) error {
	d.decoded.Table = s.table
	for _, m := range [...]*image{before, after} {
		for i := 0; m != nil && i < len(s.columns); i++ {
			c, value := &s.columns[i], &m.placed[i]
			if value.Type == gjson.Null {
				d.decoded.cells = change.AppendNull(d.decoded.cells)
				continue
			}
			cell, ok := d.values.spell(c, value)
			if !ok {
				return failure(fmt.Sprintf("column %s of %s holds %s, which cannot be read exactly as %s", fault.Quote(c.Name), s.name, fault.Quote(textOf(*value)), c.describe()), d.mendFor(c, value))
			}
			d.decoded.cells = change.Append(d.decoded.cells, cell)
		}
		d.decoded.ends = append(d.decoded.ends, len(d.decoded.cells))
	}
	return nil
}

func (c *typed) describe() string {
	if c.Kind == change.Decimal && c.Size > 0 {
		return fmt.Sprintf("decimal(%d,%d)", c.Size, c.Scale)
	}
	return string(c.Kind)
}

func (d *Decoder) mendFor(c *typed, value *gjson.Result) string {
	switch {
	case c.encoding != natural:
		return "mend what writes the topic"
	case c.Kind == change.Decimal && d.spec.Format == "debezium" && value.Type == gjson.String:
		return "see that types: gives its precision and scale, and that decimals: is string or precise, as the connector's decimal.handling.mode is"
	case (c.Kind == change.Time || c.Kind == change.Timestamp) && value.Type == gjson.Number:
		return fmt.Sprintf("say under types: whether it counts thousandths, millionths or billionths of a second, as %[1]s(3), %[1]s(6) or %[1]s(9)", c.Kind)
	}
	return "give the column another type under types:"
}
