package jsonl

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/records"
)

// picker takes the fields' values out of one object after another.
type picker struct {
	fields  []format.Field
	folded  []string
	top     *path
	cells   []records.Cell
	ranks   []rank // of the key that gave each cell
	tied    []bool
	present []bool
}

// rank says how well a key fits a field. Keys are matched as headings are.
type rank uint8

const (
	loosely rank = 1 + iota
	exactly
)

// path is a run of keys that has been met, and what the fields make of it.
type path struct {
	name   string
	fields map[int]rank
	below  map[string]*path // nil if no field is further down
}

func newPicker(fields []format.Field) *picker {
	n := len(fields)
	p := &picker{
		fields: fields, top: &path{below: map[string]*path{}},
		cells: make([]records.Cell, n), ranks: make([]rank, n), tied: make([]bool, n), present: make([]bool, n),
	}
	for _, f := range fields {
		p.folded = append(p.folded, heading.Fold(f.Column))
	}
	return p
}

func (p *picker) step(from *path, key string) *path {
	if known := from.below[key]; known != nil {
		return known
	}
	next := &path{name: key}
	if from != p.top {
		next.name = from.name + "." + key
	}
	folded := heading.Fold(next.name)
	for i, f := range p.fields {
		if strings.HasPrefix(p.folded[i], folded+".") {
			next.below = map[string]*path{}
		} else if p.folded[i] == folded {
			if next.fields == nil {
				next.fields = map[int]rank{}
			}
			if next.fields[i] = loosely; f.Column == next.name {
				next.fields[i] = exactly
			}
		}
	}
	from.below[key] = next
	return next
}

// pick fills the cells from a sound object, and says what is wrong if it cannot.
func (p *picker) pick(line string) (problem string) {
	clear(p.cells)
	clear(p.ranks)
	p.walk(p.top, gjson.Parse(line))
	for i, f := range p.fields {
		if p.ranks[i] != 0 && p.tied[i] {
			return fmt.Sprintf("has the key %q twice", f.Column)
		}
	}
	return ""
}

func (p *picker) walk(at *path, object gjson.Result) {
	for key, value := range object.ForEach {
		next := p.step(at, key.String())
		for i, r := range next.fields {
			if p.present[i] = true; r >= p.ranks[i] {
				p.cells[i], p.tied[i], p.ranks[i] = valueOf(value, &p.fields[i]), r == p.ranks[i], r
			}
		}
		if next.below != nil && value.Type == gjson.JSON {
			p.walk(next, value)
		}
	}
}

// valueOf reads a string as people write, and a number as programs do.
func valueOf(value gjson.Result, f *format.Field) records.Cell {
	switch value.Type {
	case gjson.Null:
		return records.Cell{}
	case gjson.String:
		return records.Cell{Text: value.Str}
	}
	isDate := f != nil && (f.Type.Kind == column.Date || f.Type.Kind == column.Timestamp)
	return records.Cell{Text: value.Raw, Plain: value.Type == gjson.Number && !isDate}
}
