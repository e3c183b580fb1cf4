// Package jsonl reads JSON Lines: an object on each line. Numbers are taken from
// their text, and never pass through a float.
package jsonl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/records"
	"github.com/tieout/tieout/internal/format/stored"
)

type reader struct {
	in      format.Input
	file    *stored.File
	keys    []string      // those of the first record
	present []atomic.Bool // by field: some record has its key
	any     atomic.Bool   // some line is an object
}

// Open prepares to read a file. The table closes it.
func Open(in format.Input, file *stored.File) (format.Table, error) {
	sample, err := Peek(file, in.Options, false)
	if err != nil {
		return nil, err
	}
	r := &reader{in: in, file: file, present: make([]atomic.Bool, len(in.Fields))}
	for _, c := range sample.Columns {
		r.keys = append(r.keys, c.Name)
	}
	cells := make([]int, len(in.Fields))
	for i := range cells {
		cells[i] = i
	}
	const recordBytes = 150
	table, err := records.NewTable(in, records.Source{
		Read: r.read, Cells: cells, Finish: file.Finish, Close: file.Close, Lines: 1 + file.Size/recordBytes, InCSV: true,
	})
	return checked{table, r}, err
}

// checked adds a fault that shows only once every worker has done its part.
type checked struct {
	format.Table
	reader *reader
}

func (t checked) Stats() format.Stats {
	stats, r := t.Table.Stats(), t.reader
	for i, f := range r.in.Fields {
		if !r.present[i].Load() && r.any.Load() && !r.in.Options.PadShortRows && stats.Err == nil {
			stats.Err = &fault.Error{
				Place: fault.Place{File: r.in.Name}, Problem: fmt.Sprintf("no record has the key %q", f.Column),
				Mend: cmp.Or(fault.DidYouMean(f.Column, r.keys), "the first has "+fault.Quote(strings.Join(r.keys, ", "))+
					", so name the right one with column: on the field, or set short_rows: pad if it may be absent"),
			}
		}
	}
	return stats
}

// read deals out the lines in parts, for workers to parse.
func (r *reader) read(out records.Output) error {
	const partBytes = 256 << 10
	return r.file.ReadText(r.in.Options.Encoding, func(text io.Reader) error {
		lines := stored.NewLines(text)
		for {
			part, first := make([]byte, 0, 16<<10), lines.Number+1
			for n := 0; n < out.Room() && len(part) < partBytes && lines.Scan(); n++ {
				part = append(append(part, lines.Bytes()...), '\n')
			}
			if len(part) == 0 {
				return lines.Err()
			}
			if err := out.Part(lines.Number, func(rows records.Rows) { r.parse(part, first, rows) }); err != nil {
				return err
			}
		}
	})
}

func (r *reader) parse(part []byte, number int64, rows records.Rows) {
	p := newPicker(r.in.Fields)
	for line := range strings.Lines(column.String(part)) {
		if line = cell.Trim(line); line != "" {
			problem := flaw(line)
			if problem == "" {
				problem = p.pick(line)
				r.any.Store(true)
			}
			// A part's rows never fail.
			if problem == "" {
				_ = rows.Row(number, p.cells, line)
			} else {
				_ = rows.Bad(format.BadRecord{Text: strings.Clone(line), Err: &fault.Error{
					Place: fault.Place{Line: number}, Problem: "the line " + fault.Quote(line) + " " + problem, Mend: "mend it, or check that the file is whole",
				}})
			}
		}
		number++
	}
	for i, seen := range p.present {
		if seen {
			r.present[i].Store(true)
		}
	}
}

// flaw says why a line is not an object, if it is not.
func flaw(line string) string {
	if bytes := []byte(line); !json.Valid(bytes) {
		return fmt.Sprintf("is not JSON (%v)", json.Unmarshal(bytes, new(json.RawMessage)))
	}
	if line[0] != '{' {
		return "is not an object"
	}
	return ""
}

// Peek returns a sample, or only the first record, with a column for each path.
func Peek(file *stored.File, o format.Options, more bool) (sample format.Sample, err error) {
	const mostColumns = 1000
	head, _, err := file.Head(o.Encoding, 512)
	if err != nil {
		return sample, err
	}
	first, _, _ := strings.Cut(cell.Trim(head), "\n")
	if what, mend := stored.Recognize(head); what != "" {
		return sample, &fault.Error{Problem: "the file is " + what + ", not JSON Lines", Mend: mend}
	} else if first[0] == '[' || cell.Trim(first) == "{" {
		return sample, &fault.Error{Problem: "the file is one JSON document, not JSON Lines", Mend: "write an object on each line, as jq -c '.[]' does"}
	}
	var names []string
	err = file.ReadText(o.Encoding, func(text io.Reader) error {
		lines := stored.NewLines(text)
		for (more || len(sample.Rows) == 0) && lines.Scan() {
			line := cell.Trim(lines.Text())
			if line == "" || flaw(line) != "" {
				continue
			}
			cells := make([]string, len(names))
			flatten("", gjson.Parse(line), func(path string, value gjson.Result) {
				at := slices.Index(names, path)
				if at < 0 && len(names) < mostColumns {
					at, names, cells = len(names), append(names, path), append(cells, "")
				}
				if at >= 0 {
					cells[at] = cell.Trim(valueOf(value, nil).Text)
				}
			})
			more = sample.Add(lines.Number, cells) && more
		}
		return lines.Err()
	})
	if err == nil && len(sample.Rows) == 0 {
		err = &fault.Error{Problem: "the file is not JSON Lines: it starts " + fault.Quote(first), Mend: "check format: on this side, and that the download did not save an error message"}
	}
	for _, name := range names {
		sample.Columns = append(sample.Columns, format.SampleColumn{Name: name})
	}
	return sample, err
}

func flatten(prefix string, object gjson.Result, each func(path string, value gjson.Result)) {
	const deepest = 8
	for key, value := range object.ForEach {
		if value.IsObject() && strings.Count(prefix, ".") < deepest {
			flatten(prefix+key.Str+".", value, each)
		} else {
			each(prefix+key.Str, value)
		}
	}
}
