// Package fixed reads lines whose fields are at fixed positions.
package fixed

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/stored"
)

type reader struct {
	name    string
	file    *stored.File
	options format.Options
	spans   []format.Span // in order
	columns []int         // for each: its start, unless that is taken, so that messages point at it
	least   int           // a shorter line lacks some of a number or a date
	most    int           // the fields' last position
	lone    int           // the size of the file's line, if it has only one
}

// Open prepares to read a file. The table closes it.
func Open(in format.Input, file *stored.File) (format.Table, error) {
	head, _, err := file.Head(in.Options.Encoding, 512)
	if err != nil {
		return nil, err
	}
	if what, mend := stored.Recognize(head); what != "" {
		return nil, &fault.Error{Problem: "the file is " + what + ", not lines of fixed width", Mend: mend}
	}
	r := newReader(in, file)
	h, err := grid.Headless(in, r.column)
	if err != nil {
		return nil, err
	}
	return grid.NewTable(in, grid.Source{Header: h, Rows: r.rows, Finish: r.finish, Close: file.Close, Lines: 1 + file.Size/int64(r.most+1)})
}

func newReader(in format.Input, file *stored.File) *reader {
	r := &reader{name: in.Name, file: file, options: in.Options}
	add := func(name string) format.Span {
		span, ok := format.SpanNamed(name)
		if ok && !slices.Contains(r.spans, span) {
			r.spans = append(r.spans, span)
		}
		return span
	}
	for _, f := range in.Fields {
		end := add(f.Column).End
		if r.most = max(r.most, end); f.Type.Kind != column.Text {
			r.least = max(r.least, end)
		}
	}
	add(in.Options.Continued)
	if trailer := in.Options.Trailer; trailer != nil {
		add(trailer.Count)
		for _, total := range trailer.Totals {
			add(total.Column)
		}
	}
	slices.SortFunc(r.spans, func(a, b format.Span) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	taken := -1
	for _, span := range r.spans {
		taken = max(taken+1, span.Start)
		r.columns = append(r.columns, taken)
	}
	return r
}

func (r *reader) column(name string) int {
	span, _ := format.SpanNamed(name)
	if i := slices.Index(r.spans, span); i >= 0 {
		return r.columns[i]
	}
	return -1
}

// line is one line, and the way to its positions.
type line struct {
	text    string
	starts  []int             // of its characters and of its end, if those are counted and not all one byte
	decoder *encoding.Decoder // if it is still encoded
}

func (l *line) size() int {
	if len(l.starts) > 0 {
		return len(l.starts) - 1
	}
	return len(l.text)
}

func (l *line) cut(span format.Span) string {
	start, end := min(span.Start, l.size()), min(span.End, l.size())
	if len(l.starts) > 0 {
		start, end = l.starts[start], l.starts[end]
	}
	text := l.text[start:end]
	if l.decoder != nil && !isASCII(text) {
		text, _ = l.decoder.String(text) // half a character becomes U+FFFD, which is refused
	}
	return text
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func (r *reader) rows(each func(*grid.Row) error) error {
	if r.options.Widths != "bytes" {
		return r.file.ReadText(r.options.Encoding, func(text io.Reader) error { return r.read(text, nil, each) })
	}
	content, err := r.file.Open()
	if err != nil {
		return err
	}
	defer stored.Done(content)
	named, _ := format.EncodingNamed(r.options.Encoding)
	return r.read(content, named.NewDecoder(), each)
}

func (r *reader) read(text io.Reader, decoder *encoding.Decoder, each func(*grid.Row) error) error {
	var row grid.Row
	l, lines, shortest := line{decoder: decoder}, stored.NewLines(text), 0
	for lines.Scan() {
		l.text, l.starts = strings.TrimPrefix(lines.Text(), "\ufeff"), l.starts[:0]
		if lines.Number <= int64(r.options.SkipRows) || strings.Trim(l.text, " \t\x1a") == "" {
			continue
		}
		row = grid.Row{Line: lines.Number, Cells: row.Cells[:0]}
		if decoder == nil && !isASCII(l.text) {
			for at := range l.text {
				l.starts = append(l.starts, at)
			}
			l.starts = append(l.starts, len(l.text))
		}
		row.Text = l.cut(format.Span{End: l.size()})
		for i, span := range r.spans {
			if text := cell.Trim(l.cut(span)); text != "" {
				row.Cells = append(row.Cells, grid.Cell{Column: r.columns[i], Text: text})
			}
		}
		// The last line may be cut off where no other is short.
		needed := r.least
		if !lines.Ended && shortest >= r.most {
			needed = r.most
		}
		if r.lone = 0; shortest == 0 {
			r.lone = l.size()
		}
		shortest = min(cmp.Or(shortest, l.size()), l.size())
		row.Flaw, row.Short = r.flaw(&l, &row, needed)
		if err := each(&row); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (r *reader) finish(stats *format.Stats) error {
	if r.lone >= 2*r.most {
		stats.Warnings = append(stats.Warnings, fmt.Sprintf("%s: its one line has %d positions, and the fields take %d; "+
			"if it holds several records, put a line end after each, or only the first is read", r.name, r.lone, r.most))
	}
	if r.options.Balances.IsLabelled() {
		const titleBytes = 64 << 10
		head, _, err := r.file.Head(r.options.Encoding, titleBytes)
		if err != nil {
			return err
		}
		for lines := stored.NewLines(strings.NewReader(head)); lines.Scan() && lines.Number <= int64(r.options.SkipRows); {
			stats.Title = append(stats.Title, format.TitleRow{Line: lines.Number, Cells: []string{lines.Text()}})
		}
	}
	return r.file.Finish(stats)
}

func (r *reader) flaw(l *line, row *grid.Row, needed int) (bad *format.BadRecord, isShort bool) {
	e := fault.Error{Place: fault.Place{Line: row.Line}}
	switch {
	case r.options.Widths == "" && !isASCII(l.text[:min(len(l.text), r.most)]):
		e.Problem = "the line " + fault.Quote(row.Text) + " is not all ASCII, so it matters whether widths count bytes or characters"
		e.Mend = "set widths: bytes or widths: characters on this side"
	case l.size() < needed && !r.options.PadShortRows:
		e.Problem = fmt.Sprintf("the line %s ends at position %d, but the fields reach to %d", fault.Quote(row.Text), l.size(), needed)
		e.Mend = "check that the file is whole, or on this side set skip_rows: or skip_footer: for a line that is no record, or short_rows: pad if spaces were trimmed"
		isShort = true
	default:
		return nil, false
	}
	return &format.BadRecord{Err: new(e)}, isShort
}
