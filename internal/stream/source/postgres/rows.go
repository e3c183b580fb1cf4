package postgres

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// row decodes an insert, an update or a delete.
func (d *decoder) row(kind byte, m *message) error {
	oid := m.uint32()
	if len(d.described) > 0 {
		if err := d.adopt(oid); err != nil {
			return err
		}
	}
	t, err := d.table(oid)
	if err != nil || t.Table == nil || d.repeated {
		return err
	}
	d.old, d.new = d.old[:0], d.new[:0]
	if kind != 'I' {
		// A partition's key alone comes marked as a whole row, with nulls for the rest, if its root logs whole rows.
		if m.byte() != 'O' || len(t.partial) > 0 {
			return d.partialImage(t)
		}
		if d.old, err = d.image(d.old, m, t, nil); err != nil {
			return err
		}
	}
	if kind != 'D' {
		if m.byte() != 'N' {
			return d.misshapen(kind)
		}
		if d.new, err = d.image(d.new, m, t, d.old); err != nil {
			return err
		}
	}
	if !m.whole() {
		return d.misshapen(kind)
	}
	return d.to.Row(t.Table, d.old, d.new)
}

// image adds the cells of a tuple. A large value that has not changed is left out of the log, and comes from the old image.
func (d *decoder) image(r change.Row, m *message, t *loggedTable, old change.Row) (change.Row, error) {
	if count := int(m.uint16()); count != len(t.types) {
		return nil, d.malformed(fmt.Sprintf("a row of %s has %d values for its %d columns", t.Name, count, len(t.types)))
	}
	passed := 0 // cells of old
	for i, dataType := range t.types {
		switch form := m.byte(); form {
		case 't':
			var ok bool
			text := m.counted()
			if dataType.spelling == asItIs {
				r = change.Append(r, text)
			} else if r, ok = dataType.appendValue(r, text); !ok {
				return nil, d.malformed(misspelled(t.Table, i, text))
			}
		case 'n':
			r = change.AppendNull(r)
		case 'u':
			var cell change.Cell
			for ; passed <= i && len(old) > 0; passed++ {
				cell, old = old.Next()
			}
			if cell == nil {
				return nil, d.partialImage(t)
			}
			r = change.Append(r, cell)
		default:
			return nil, d.malformed(fmt.Sprintf("a value of %s is in the unknown form %q", t.Name, form))
		}
	}
	return r, nil
}

func misspelled(t *source.Table, place int, text []byte) string {
	c := t.Columns[place]
	return fmt.Sprintf("the column %s of %s holds %s, which is no %s", c.Name, t.Name, fault.Quote(string(text)), c.Kind)
}

func (d *decoder) partialImage(t *loggedTable) error {
	name := t.Name
	if len(t.partial) > 0 {
		name = t.partial[slices.Min(slices.Collect(maps.Keys(t.partial)))]
	}
	return &undecodable{
		problem: fmt.Sprintf("the transaction at %s has only part of a row of %s, whose replica identity was not FULL", d.commit, name),
		first:   "run: ALTER TABLE " + quoteTable(name) + " REPLICA IDENTITY FULL; and then,",
	}
}
