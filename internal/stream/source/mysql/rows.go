package mysql

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
)

// mostShapes bounds what is remembered of tables that are not wanted.
const mostShapes = 100_000

// shape is a table as its last table map had it.
type shape struct {
	name            source.Name
	wanted, markers bool
	described       []byte
	layout          *image.Layout
	number          uint32 // its place in numbered
}

type mapping struct {
	id    uint64
	shape *shape
}

// rowsForm is how one type of event is laid out.
type rowsForm struct{ before, after, extra, compressed, partial bool }

var rowsForms = map[replication.EventType]rowsForm{
	replication.WRITE_ROWS_EVENTv1:                      {after: true},
	replication.UPDATE_ROWS_EVENTv1:                     {before: true, after: true},
	replication.DELETE_ROWS_EVENTv1:                     {before: true},
	replication.WRITE_ROWS_EVENTv2:                      {extra: true, after: true},
	replication.UPDATE_ROWS_EVENTv2:                     {extra: true, before: true, after: true},
	replication.DELETE_ROWS_EVENTv2:                     {extra: true, before: true},
	replication.PARTIAL_UPDATE_ROWS_EVENT:               {partial: true},
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  {compressed: true, after: true},
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: {compressed: true, before: true, after: true},
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {compressed: true, before: true},
}

// tableMap comes before each statement's rows, so one that is like the last costs only a comparison.
func (f *follower) tableMap(body []byte) error {
	if f.txn.open && f.txn.skipped() {
		return nil
	}
	c := image.Cursor{Rest: body}
	id, _, names := c.Uint(6), c.Take(2), c.Rest
	space, _, table, _ := c.Take(c.Int(1)), c.Take(1), c.Take(c.Int(1)), c.Take(1)
	if c.Short {
		return f.undecodable(image.ErrDamaged)
	}
	names = names[:len(names)-len(c.Rest)]
	s := f.shapes[string(names)]
	if s == nil {
		if len(f.shapes) >= mostShapes+len(f.numbered) {
			for key, other := range f.shapes {
				if !other.wanted {
					delete(f.shapes, key)
				}
			}
		}
		name := source.Name{Space: string(space), Table: string(table)}
		s = &shape{name: name, wanted: f.wanted(name), markers: f.isMarkers(name)}
		f.shapes[string(names)] = s
	}
	if (s.wanted || s.markers) && (s.described == nil || !bytes.Equal(s.described, c.Rest)) {
		// A statement maps tables that it then leaves alone, so this waits for a row.
		s.described, s.layout = slices.Clone(c.Rest), nil
	}
	f.mapped = append(f.mapped, mapping{id, s})
	return nil
}

func (f *follower) parse(s *shape) error {
	var failure error
	layout, err := image.Parse(s.described, image.Dialect{MariaDB: f.facts.mariadb, Charset: func(collation int) (set *charset.Charset, err error) {
		name := f.facts.collations[collation]
		if name == "" {
			return nil, fmt.Errorf("its collation, number %d, is not known", collation)
		}
		set, failure = f.server.charset(f.ctx, f.facts, name)
		return set, failure
	}})
	switch {
	case failure != nil:
		return failure
	case errors.Is(err, image.ErrNoMetadata):
		return f.stop(fmt.Sprintf("the log does not name the columns of %v %s", s.name, f.place()), "set binlog_row_metadata to FULL")
	case errors.Is(err, image.ErrOldTime):
		return f.stop(fmt.Sprintf("%v cannot be decoded %s: %v", s.name, f.place(), err), "run ALTER TABLE "+quoteTable(s.name)+" FORCE")
	case err != nil:
		return f.undecodable(fmt.Errorf("table %v: %w", s.name, err))
	}
	s.layout, s.number = layout, uint32(len(f.numbered))
	f.numbered = append(f.numbered, &source.Table{Name: s.name, Columns: layout.Columns, Key: layout.Key})
	if s.wanted {
		f.catalogue.known.Store(s.name, nil)
	}
	return nil
}

// isSequence reports whether a layout is that of one of MariaDB's sequences, which it logs as tables.
func isSequence(l *image.Layout) bool {
	return len(l.Columns) == 8 && l.Columns[0].Name == "next_not_cached_value" && l.Columns[7].Name == "cycle_count"
}

func (f *follower) rowsEvent(form rowsForm, body []byte) (err error) {
	if !f.txn.open {
		return f.undecodable(errOutside)
	}
	if f.txn.skipped() {
		return nil
	}
	c := image.Cursor{Rest: body}
	id, flags := c.Uint(6), c.Int(2)
	at := slices.IndexFunc(f.mapped, func(m mapping) bool { return m.id == id })
	if at < 0 {
		return f.undecodable(errors.New("its table has not been described"))
	}
	s := f.mapped[at].shape
	if flags&replication.RowsEventStmtEndFlag != 0 {
		f.mapped = f.mapped[:0]
	}
	if !s.wanted && !s.markers {
		return nil
	}
	if form.partial {
		return f.stop(fmt.Sprintf("the log has only the changed parts of JSON documents in %v %s", s.name, f.place()), "set binlog_row_value_options to '', in every session")
	}
	if s.layout == nil {
		if err := f.parse(s); err != nil {
			return err
		}
	}
	if f.facts.mariadb && isSequence(s.layout) {
		return nil
	}
	if form.extra {
		c.Take(c.Int(2) - 2)
	}
	width := c.Packed()
	first := c.Take((width + 7) / 8)
	second := first
	if form.before && form.after {
		second = c.Take(len(first))
	}
	switch {
	case c.Short || width != s.layout.Width():
		return f.undecodable(image.ErrDamaged)
	case !s.layout.Whole(first) || !s.layout.Whole(second):
		return f.stop(fmt.Sprintf("the log has a partial image of a row of %v %s", s.name, f.place()), "set binlog_row_image to FULL, in every session")
	case form.compressed:
		if c.Rest, err = f.inflater.Inflate(c.Rest); err != nil {
			return f.undecodable(err)
		}
	}
	return f.spoolRows(form, s, c.Rest)
}

// spoolRows decodes straight into the spool's memory.
func (f *follower) spoolRows(form rowsForm, s *shape, images []byte) (err error) {
	for len(images) > 0 {
		start, rows := len(f.spool.memory), append(f.spool.memory, make([]byte, recordHead)...)
		if form.before {
			rows, images, err = f.rows.AppendRow(rows, s.layout, images)
		}
		middle := len(rows)
		if form.after && err == nil {
			rows, images, err = f.rows.AppendRow(rows, s.layout, images)
		}
		if s.markers && form.after && err == nil {
			err = f.noteMarker(s, rows[middle:])
		}
		if err != nil {
			return f.undecodable(fmt.Errorf("table %v: %w", s.name, err))
		}
		if s.wanted {
			sealRecord(rows[start:], s.number, middle-start-recordHead)
			f.spool.memory = rows
			if err := f.spool.spill(spoolMemory); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *follower) noteMarker(s *shape, row []byte) error {
	m, err := f.readMarker(s.layout.Columns, row)
	if m != nil {
		// MariaDB logs whole seconds, which would hold safe points back by up to one.
		if f.txn.markers = append(f.txn.markers, m.payload); f.facts.mariadb {
			f.txn.time = max(f.txn.time, m.time)
		}
	}
	return err
}
