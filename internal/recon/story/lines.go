package story

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/parquet"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

// text gives use the input as text, from the top.
func (o *original) text(ctx context.Context, use func(io.Reader) error) error {
	return o.stored(ctx, func(in format.Input) error {
		known := cmp.Or(builtin.Named(in.Options.Format), new(statement.Format))
		file, err := stored.Open(in, known.Member)
		if err != nil {
			return err
		}
		defer file.Release()
		return file.ReadText(cmp.Or(in.Options.Encoding, known.Encoding), use)
	})
}

// readLine gives the subject the line on which it starts, unless the file is not text or has no line ends to speak of.
func (o *original) readLine(ctx context.Context) error {
	const mostShown = 4 << 10
	if o.input.Item == nil {
		return nil
	}
	return o.text(ctx, func(text io.Reader) error {
		for lines := stored.NewLines(text); lines.Number < o.line && ctx.Err() == nil && lines.Scan(); {
			if lines.Number == 1 && (strings.HasPrefix(lines.Text(), "PK\x03\x04") || strings.HasPrefix(lines.Text(), parquet.Magic+"\x15")) {
				break
			} else if lines.Number == o.line {
				o.Text = fault.Shorten(lines.Text(), mostShown)
			}
		}
		return ctx.Err()
	})
}

// readText finds the record of delimited text that holds the subject's line, and returns where it starts, or 0.
func (o *original) readText(ctx context.Context) (start int64, err error) {
	err = o.text(ctx, func(text io.Reader) error {
		var headings []string
		rows := delimited.NewRows(text, o.recorded.Separator, max(o.recorded.HeaderLine-1, int64(o.input.Source.Options.SkipRows)))
		for rows.Next() && rows.Line <= o.line && ctx.Err() == nil {
			if rows.Line == o.recorded.HeaderLine {
				headings = slices.Clone(rows.Cells)
			} else if rows.LastLine() >= o.line {
				start, o.Text, o.Cells = rows.Line, rows.Text, o.Cells[:0]
				headings = append(headings, make([]string, len(rows.Cells))...)
				for i, cell := range rows.Cells {
					o.Cells = append(o.Cells, Value{cmp.Or(headings[i], "column "+strconv.Itoa(i+1)), orNull(cell)})
				}
				break
			}
		}
		return cmp.Or(ctx.Err(), rows.Err())
	})
	return start, err
}

// findAround makes a subject the record that its line is in the middle of, if there is one.
func (t *teller) findAround(ctx context.Context, s *subject, o *original) error {
	if err := o.find(ctx); err != nil || !o.isDelimited() || s.nth > 1 {
		return err
	}
	start, err := o.readText(ctx)
	_, before, _ := split(s.before)
	continues := start != 0 && before != 0 && o.input.Source.Options.Continued != "" && !slices.Contains(o.recorded.FooterLines, start)
	if err != nil || start == 0 || start != before && !continues {
		return err
	}
	s.Asked = s.line
	t.rename(s, before)
	return t.findSubjects(ctx)
}
