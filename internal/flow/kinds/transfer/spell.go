package transfer

import (
	"bytes"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// columnOf is cells.ColumnOf, with the integers that every database has.
func columnOf(name string, t column.Type) change.Column {
	c := cells.ColumnOf(name, t)
	if c.Kind == change.Integer {
		c.Size = 64
	}
	return c
}

// speller turns the values of one column into cells, with no allocation.
type speller struct {
	kind change.Kind
	text []byte
	// Rows near each other are mostly of one day, and the calendar is slow.
	day     int64
	dayText []byte
}

func spellersOf(columns []change.Column) []speller {
	all := make([]speller, len(columns))
	for i, c := range columns {
		all[i].kind = c.Kind
	}
	return all
}

func (s *speller) add(r change.Row, v *column.Vector, row int) change.Row {
	switch {
	case v.Type.Kind == column.None || v.IsNull(row):
		return change.AppendNull(r)
	case v.Type.Kind == column.Text:
		return change.Append(r, v.Texts[row])
	case v.Type.IsNumber():
		s.text = column.AppendNumber(s.text[:0], v.Number(row), int(v.Type.Scale))
	case v.Type.Kind == column.Date:
		return change.Append(r, s.date(v.Ints[row]))
	case v.Type.Kind == column.Timestamp:
		return change.Append(r, s.moment(v.Ints[row]))
	default:
		s.text = v.Append(s.text[:0], row)
	}
	return change.Append(r, s.text)
}

func (s *speller) date(day int64) []byte {
	if day != s.day || s.dayText == nil {
		s.day, s.dayText = day, column.Value{Number: column.Int(day)}.Append(s.dayText[:0], column.Type{Kind: column.Date})
	}
	return s.dayText
}

func (s *speller) moment(micros int64) []byte {
	day, between := column.DayOf(micros), byte(' ')
	if s.kind == change.Instant {
		between = 'T'
	}
	seconds, fraction := (micros-day*column.Day)/column.Second, (micros-day*column.Day)%column.Second
	h, m := byte(seconds/3600), byte(seconds/60%60)
	s.text = append(append(s.text[:0], s.date(day)...), between, '0'+h/10, '0'+h%10, ':', '0'+m/10, '0'+m%10, ':', '0'+byte(seconds%60/10), '0'+byte(seconds%10))
	if fraction != 0 {
		s.text = append(s.text, '.')
	}
	for unit := int64(column.Second / 10); fraction != 0; unit /= 10 {
		s.text, fraction = append(s.text, '0'+byte(fraction/unit)), fraction%unit
	}
	if s.kind == change.Instant {
		s.text = append(s.text, 'Z')
	}
	return s.text
}

// appendInstant adds a database's spelling of a time in UTC as a cell's. What has no such form, such as infinity, stays.
func appendInstant(dst, text []byte) []byte {
	day, clock, usual := bytes.Cut(bytes.TrimSuffix(text, []byte("+00")), []byte(" "))
	if !usual || bytes.IndexByte(clock, ' ') >= 0 {
		return append(dst, text...)
	}
	return append(append(append(append(dst, day...), 'T'), column.TrimFraction(clock)...), 'Z')
}
