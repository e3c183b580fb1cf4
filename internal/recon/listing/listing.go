// Package listing prints a file of a built-in format as CSV: the rows that a plan would see.
package listing

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/result"
)

// Settings are a side's reading settings, as a plan spells them.
type Settings struct {
	Format, Encoding, Decimal, DateOrder, Controls string
}

// Formats returns the names that Settings.Format may have.
func Formats() []string { return builtin.Names() }

func (s Settings) resolve() (*statement.Format, format.Options, error) {
	f := builtin.Named(s.Format)
	o := format.Options{Encoding: s.Encoding, DateOrder: s.DateOrder, WarnOfControls: s.Controls == "warn"}
	if s.Decimal != "" {
		o.DecimalMark = s.Decimal[0]
	}
	_, problem, mend := format.CheckOptions(o)
	switch {
	case f == nil:
		problem = fault.Quote(s.Format) + " is not a built-in format"
		mend = cmp.Or(fault.DidYouMean(s.Format, Formats()), "give --format one of "+strings.Join(Formats(), ", "))
	case len(s.Decimal) > 1:
		problem, mend = fmt.Sprintf("%q is not a decimal mark", s.Decimal), `use "." or ","`
	case s.Controls != "warn" && s.Controls != "stop":
		problem, mend = fmt.Sprintf("--controls cannot be %q", s.Controls), "use stop or warn"
	}
	if problem != "" {
		return nil, o, &fault.Error{Problem: problem, Mend: mend}
	}
	return f, o, nil
}

// Write prints the file at path, and returns its warnings. Unless that is a
// pipe, it prints nothing of a file that turns out to be wrong.
func Write(ctx context.Context, w io.Writer, path string, s Settings) (warnings []string, err error) {
	f, o, err := s.resolve()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		if _, err := list(ctx, io.Discard, path, f, o); err != nil {
			return nil, err
		}
	}
	return list(ctx, w, path, f, o)
}

func list(ctx context.Context, w io.Writer, path string, f *statement.Format, o format.Options) ([]string, error) {
	fields := f.Fields()
	var line []byte
	money := make([]bool, len(fields))
	for i := range fields {
		// Money is printed with as many decimal places as it has.
		if fields[i].Slot, money[i] = i, fields[i].Type.Kind == column.Decimal; money[i] {
			fields[i].Type = column.Type{Kind: column.Text}
		}
		line = append(append(line, fields[i].Name...), ',')
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, stored.Explain(path, err)
	}
	table, err := f.Open(format.Input{File: file, Name: path, Fields: fields, Options: o, Scratch: disk.Temporary})
	if err != nil {
		return nil, err
	}
	defer func() { _ = table.Close() }() // it was only read
	out := bufio.NewWriter(w)
	out.Write(append(line[:len(line)-1], '\n'))
	for cursor := table.Cursor(); ctx.Err() == nil; {
		block, err := cursor.Next()
		switch {
		case err != nil:
			return nil, err
		case block == nil:
			return table.Stats().Warnings, out.Flush()
		case len(block.Bad) > 0:
			return nil, block.Bad[0].Err
		}
		for r := range block.Batch.Len {
			line = line[:0]
			for c := range fields {
				if v := &block.Batch.Cols[c]; v.Type.Kind == column.Text && !money[c] {
					line = result.AppendText(line, v.Texts[r])
				} else {
					line = v.Append(line, r)
				}
				line = append(line, ',')
			}
			out.Write(append(line[:len(line)-1], '\n'))
		}
	}
	return nil, ctx.Err()
}
