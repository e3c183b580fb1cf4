package record

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// shapes has one for all the findings with the same side and fields.
type shapes map[string]*books.Shape

// The times that have a date of four digits in every zone.
const (
	earliest = 1
	latest   = 253_402_000_000_000_000
)

func (known shapes) sighting(f *report, watch string, calendar *books.Calendar) breaks.Sighting {
	dated := f.Time
	if dated < earliest || dated > latest {
		dated = cmp.Or(f.at, time.Now().UnixMicro())
	}
	s := breaks.Sighting{Finding: f.ID(watch), Ended: f.Ended, Time: f.Spoils(), Date: calendar.DateAt(min(dated, latest)), Detail: f.Detail}
	if f.Ended {
		return s
	}
	side := f.Subject
	if f.Kind == job.Violation {
		side = breaks.InvariantSide + side
	}
	values := make([]*string, len(f.Fields))
	for i, field := range f.Fields {
		values[i] = field.Value
	}
	cells, _ := json.Marshal(values) // text always marshals
	s.Shape, s.Cells, s.Lines, s.Reason, s.Key = known.of(side, f.Fields), string(cells), f.Key, cmp.Or(f.Reason, string(f.Kind)), f.MatchKey
	s.Amount, s.Currency, s.Evidence = f.Amount, f.Currency, string(f.Evidence)
	return s
}

func (known shapes) of(side string, fields []job.Field) *books.Shape {
	key := wire.AppendText(make([]byte, 0, 256), side)
	for _, f := range fields {
		key = append(wire.AppendText(key, f.Name), byte(f.Type.Kind), f.Type.Scale)
	}
	shape := known[string(key)]
	if shape == nil {
		shape = &books.Shape{Side: side}
		for _, f := range fields {
			shape.Fields = append(shape.Fields, kept.Field{Name: f.Name, Type: f.Type})
		}
		known[string(key)] = shape
	}
	return shape
}
