package postgres

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// description is what the log says of a table before its first change, and after it may have been altered.
type description struct {
	oid     uint32
	name    source.Name
	full    bool
	columns []loggedColumn
}

type loggedColumn struct {
	name     string
	typeOID  uint32
	modifier int32
}

// loggedTable is a table as it is at the decoder's place in the log.
type loggedTable struct {
	*source.Table // nil if it is not wanted
	types         []*dataType
	// partial has the table, or those of its partitions, whose old images are not whole.
	partial map[uint32]source.Name
}

func (d *decoder) relation(m *message) error {
	r := description{oid: m.uint32(), name: source.Name{Space: string(m.name()), Table: string(m.name())}, full: m.byte() == 'f'}
	for n := m.uint16(); n > 0 && !m.cut; n-- {
		m.byte() // whether it is in the replica identity, as all are
		r.columns = append(r.columns, loggedColumn{string(m.name()), m.uint32(), int32(m.uint32())})
	}
	if !m.whole() {
		return d.misshapen('R')
	}
	d.described = append(d.described, r)
	return nil
}

// adopt takes in the descriptions that came before a change to a table, or with 0 before a truncation.
// One of another table is that of the partition which changed: the change itself names only the root.
func (d *decoder) adopt(changed uint32) error {
	described := d.described
	d.described = nil
	for _, r := range described {
		root := changed
		if changed == 0 || changed == r.oid {
			if err := d.define(r); err != nil {
				return err
			}
			root = r.oid
		}
		t, err := d.table(root)
		if err != nil {
			return err
		}
		if t.Table != nil && root != r.oid {
			d.sawPartition(partOf{root, r.oid})
		}
		if delete(t.partial, r.oid); !r.full {
			t.partial[r.oid] = r.name
		}
	}
	return nil
}

func (d *decoder) table(oid uint32) (*loggedTable, error) {
	if t := d.tables[oid]; t != nil {
		return t, nil
	}
	return nil, d.malformed(fmt.Sprintf("the table numbered %d has not been described", oid))
}

func (d *decoder) define(r description) error {
	t := d.tables[r.oid]
	if t == nil {
		t = &loggedTable{partial: map[uint32]source.Name{}}
		d.tables[r.oid] = t
		// It may have been written to under another name, and have its own again by now.
		if listed := d.listed(r.oid); listed != nil && listed.Name != r.name && !d.repeated {
			if err := d.to.Replaced(listed.Name); err != nil {
				return err
			}
		}
	}
	was := t.Table
	if was != nil && was.Name != r.name {
		if err := d.replaced(was.Name, r.oid, 0); err != nil {
			return err
		}
	}
	if t.Table = nil; !d.wanted(r.name) {
		return nil
	}
	if other := d.oids[r.name]; other != r.oid {
		if err := d.replaced(r.name, other, r.oid); err != nil {
			return err
		}
	}

	var l layout
	for _, c := range r.columns {
		dataType, err := d.typeOf(c.typeOID, d.typeNames[c.typeOID])
		if err != nil {
			return err
		}
		l.add(c.name, dataType, c.modifier)
	}
	// Columns keep their order, so these have exchanged names. The catalogue will not show that if they change back.
	if listed := d.listed(r.oid); listed != nil && !d.repeated && reordered(listed.Columns, l.columns) {
		if err := d.to.Replaced(r.name); err != nil {
			return err
		}
	}
	same := func(t *source.Table) bool { return t != nil && t.Name == r.name && slices.Equal(t.Columns, l.columns) }
	if t.Table, t.types = was, l.types; same(was) {
		return nil
	}
	t.Table = &source.Table{Name: r.name, Columns: l.columns}
	if d.repeated || was == nil && same(d.listed(r.oid)) {
		return nil
	}
	return d.to.Altered()
}

func reordered(was, now []change.Column) bool {
	var places []int
	for _, c := range now {
		if at := change.Find(was, c.Name); at >= 0 {
			places = append(places, at)
		}
	}
	return !slices.IsSorted(places)
}

// replaced passes a name from one table to another, where 0 is none, if the first still has it.
func (d *decoder) replaced(name source.Name, from, to uint32) error {
	if d.oids[name] != from {
		return nil
	}
	if d.oids[name] = to; from == 0 || d.repeated {
		return nil
	}
	return d.to.Replaced(name)
}
