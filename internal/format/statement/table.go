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
	var statements []format.Statement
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
				warnings, statements = r.said(), r.statements
			}
			return err
		},
		Finish: func(stats *format.Stats) error {
			stats.Warnings, stats.Statements = warnings, statements
			return file.Finish(stats)
		},
	})
}

// reading is one run of a format's parser.
type reading struct {
	out    records.Output
	file   *stored.File
	name   string
	opened []io.Closer
	cells  []records.Cell

	line, nth int64 // of the latest record
	warns     bool
	warnings  []string
	unsaid    int // warnings beyond those that are kept
	skipped   []skipped

	statements []format.Statement
	periods    int
}

// skipped counts the records of one kind that moved no money.
type skipped struct {
	what        string
	line, count int64
}

func (r *reading) start() (io.Reader, error) {
	content, err := r.file.Open()
	if err == nil {
		r.opened = append(r.opened, content)
	}
	return content, err
}

func (r *reading) end() {
	for _, content := range r.opened {
		stored.Done(content)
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
	if !r.warns {
		return format.OfferToWarn(e)
	}
	r.Warn(e)
	return nil
}

func (r *reading) Warn(e *fault.Error) {
	const mostWarnings = 20
	if e.File = r.name; len(r.warnings) == mostWarnings {
		r.unsaid++
	} else {
		r.warnings = append(r.warnings, e.Error())
	}
}

func (r *reading) Skip(line int64, what string) {
	i := slices.IndexFunc(r.skipped, func(s skipped) bool { return s.what == what })
	if i < 0 {
		i, r.skipped = len(r.skipped), append(r.skipped, skipped{what: what, line: line})
	}
	r.skipped[i].count++
}

func (r *reading) said() []string {
	said := r.warnings
	if r.unsaid > 0 {
		said = append(said, fmt.Sprintf("%s: %d more such warnings", r.name, r.unsaid))
	}
	if r.periods > format.MostStatements {
		said = append(said, r.tooManyPeriods())
	}
	for _, s := range r.skipped {
		said = append(said, fmt.Sprintf("%s:%d: %s moves no money, and is not a row (%d in all)", r.name, s.line, s.what, s.count))
	}
	return said
}
