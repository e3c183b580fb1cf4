package builtin

import (
	"regexp"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

// marks are wanted near the top of a file, for formats that would read far
// before refusing one, or that would accept a table of somebody else's.
var marks = map[string]*regexp.Regexp{
	"camt053": regexp.MustCompile(`BkToCstmr`),
	"mt940":   regexp.MustCompile(`:60[FM]:`),
	"ofx":     regexp.MustCompile(`(?i)<OFX>`),
	"stripe":  regexp.MustCompile(`(?i)balance_transaction_id|\b(txn|ch|py)_\w{14,}`),
}

// Recognize returns the format that reads an input, if one does, and a sample of its rows.
// The input's fields are further columns to read.
// It closes the input's file as often as it opens a table on it.
func Recognize(in format.Input) (*statement.Format, format.Sample) {
	head := ""
	if file, err := stored.Open(in, nil); err == nil {
		head, _, _ = file.Head(in.Options.Encoding, 64<<10) // a file that cannot be read is in no format
		file.Release()
	}
	in.Options.WarnOfControls = true
	for _, f := range all {
		if mark := marks[f.Name]; mark == nil || mark.MatchString(head) {
			if sample, ok := peek(f, in); ok {
				return f, sample
			}
		}
	}
	return nil, format.Sample{}
}

func peek(f *statement.Format, in format.Input) (sample format.Sample, ok bool) {
	in.Fields = append(f.Fields(), in.Fields...)
	for i, field := range in.Fields {
		sample.Columns = append(sample.Columns, format.SampleColumn{Name: field.Name, Type: field.Type})
		if in.Fields[i].Slot = i; field.Type.Kind == column.Decimal {
			in.Fields[i].Type.Kind = column.Text // whatever its decimal places
		}
	}
	table, err := f.Open(in)
	if err != nil {
		return sample, false
	}
	defer stored.Done(table)
	hasBad := false
	for cursor, more := table.Cursor(), true; more; {
		block, err := cursor.Next()
		if block == nil {
			return sample, len(sample.Rows) > 0 || hasBad || err == nil
		}
		hasBad = hasBad || len(block.Bad) > 0
		for r, line := range block.Lines {
			cells := make([]string, len(in.Fields))
			for c := range cells {
				cells[c] = string(block.Batch.Cols[c].Append(nil, r))
			}
			more = sample.Add(line, cells)
		}
	}
	return sample, true
}
