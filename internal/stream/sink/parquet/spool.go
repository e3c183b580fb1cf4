package parquet

import (
	"time"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/stream/change"
)

// spool keeps changes in a scratch file until their files are closed. Those are then
// encoded one at a time, so memory does not grow with the number of tables.
type spool struct {
	file   *disk.File
	size   int64
	parts  []*part
	byName map[partName]*part
}

type partName struct {
	schema change.SchemaID
	day    int64
}

// part is the changes of one file.
type part struct {
	schema *change.Schema
	first  int64 // the least time
	runs   []run
	batch  change.Row // stored changes on their way to a run
}

type run struct{ at, size int64 }

func (s *spool) add(changes []change.Change, scratch func() (*disk.File, error)) error {
	if s.file == nil && len(changes) > 0 {
		file, err := scratch()
		if err != nil {
			return err
		}
		s.file, s.byName = file, map[partName]*part{}
	}
	var stored []byte
	for i := range changes {
		c := &changes[i]
		name := partName{c.Schema.ID(), c.Time / (24 * time.Hour).Microseconds()}
		p := s.byName[name]
		if p == nil {
			p = &part{schema: c.Schema, first: c.Time}
			s.byName[name], s.parts = p, append(s.parts, p)
		}
		stored = c.AppendStored(stored[:0])
		p.first, p.batch = min(p.first, c.Time), change.Append(p.batch, stored)
	}
	for _, p := range s.parts {
		if len(p.batch) == 0 {
			continue
		}
		if err := s.file.Put(p.batch, s.size); err != nil {
			return err
		}
		r := run{s.size, int64(len(p.batch))}
		p.runs, p.batch, s.size = append(p.runs, r), nil, s.size+r.size
	}
	return nil
}

// each visits a part's changes in the order in which they came. A change lasts only during the call.
func (s *spool) each(p *part, visit func(*change.Change) error) error {
	var c change.Change
	var buffer []byte
	for _, r := range p.runs {
		buffer = append(buffer[:0], make([]byte, r.size)...)
		if err := s.file.Get(buffer, r.at); err != nil {
			return err
		}
		for rest := change.Row(buffer); len(rest) > 0; {
			var stored change.Cell
			stored, rest = rest.Next()
			if err := c.Load(stored, p.schema); err != nil {
				return err
			}
			if err := visit(&c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Discard()
	}
	*s = spool{}
}
