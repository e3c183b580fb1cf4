package statement

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/records"
	"github.com/tieout/tieout/internal/format/stored"
)

// Open prepares to read a file of the format. A field whose Column the format
// does not supply is a heading in the file.
func (f *Format) Open(in format.Input) (format.Table, error) {
	file, err := stored.Open(in, f.Member)
	if err != nil {
		return nil, err
	}
	var extra []string
	cells := make([]int, len(in.Fields))
	for i, field := range in.Fields {
		if cells[i] = f.index(field.Column); cells[i] < 0 {
			if !slices.Contains(extra, field.Column) {
				extra = append(extra, field.Column)
			}
			cells[i] = len(common) + len(f.Columns) + slices.Index(extra, field.Column)
		}
	}
	const recordBytes = 150
	var warnings []string
	return records.NewTable(in, records.Source{
		Cells: cells, Lines: 1 + file.Size/recordBytes, InCSV: true, SharedLines: true, Close: file.Close,
		Read: func(out records.Output) error {
			r := &reading{out: out, file: file, name: in.Name, warns: in.Options.WarnOfControls || out.IsSurvey()}
			defer r.end()
			err := f.Parse(&Input{Name: filepath.Base(file.Name), Options: in.Options, Extra: extra, Bytes: r.start, Text: func() (io.Reader, error) {
				content, err := r.start()
				return stored.Text(content, cmp.Or(in.Options.Encoding, f.Encoding)), err
			}}, r)
			if !out.IsSurvey() {
				warnings = r.said()
			}
			return err
		},
		Finish: func(stats *format.Stats) error {
			stats.Warnings = warnings
			return file.Finish(stats)
		},
	})
}

// reading is one run of a format's parser.
type reading struct {
	out     records.Output
	file    *stored.File
	name    string
	content io.Closer // the latest; starting another ends it
	cells   []records.Cell

	line, nth int64 // of the latest record
	warns     bool
	warnings  []string
	unsaid    int // warnings beyond those that are kept
}

func (r *reading) start() (io.Reader, error) {
	r.end()
	content, err := r.file.Open()
	if err == nil {
		r.content = content
	}
	return content, err
}

func (r *reading) end() {
	if r.content != nil {
		stored.Done(r.content)
		r.content = nil
	}
}

func (r *reading) count(line int64) {
	if line > r.line {
		r.line, r.nth = line, 0
	}
	r.nth++
}

func (r *reading) Row(row *Row) error {
	r.count(row.Line)
	r.cells = row.appendCells(r.cells[:0], r.nth)
	return r.out.Row(row.Line, r.cells, "")
}

func (r *reading) Bad(bad format.BadRecord) error {
	r.count(bad.Err.Line)
	return r.out.Bad(bad)
}

func (r *reading) Disagree(e *fault.Error) error {
	const mostWarnings = 20
	e.File = r.name
	switch {
	case !r.warns:
		return format.OfferToWarn(e)
	case len(r.warnings) == mostWarnings:
		r.unsaid++
	default:
		r.warnings = append(r.warnings, e.Error())
	}
	return nil
}

func (r *reading) said() []string {
	if r.unsaid == 0 {
		return r.warnings
	}
	return append(r.warnings, fmt.Sprintf("%s: %d more of its totals disagree with its rows", r.name, r.unsaid))
}
