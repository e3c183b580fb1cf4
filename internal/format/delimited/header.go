package delimited

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/heading"
)

// header is the row of headings, or a candidate for it.
type header struct {
	dialect
	heading.Match
	headings   []string
	named      int   // how many there are up to the last that is not empty
	line       int64 // 0 if the file has no header
	bodyLine   int64
	bodyOffset int64 // in the text
}

// usualSeparators are tried in this order, which settles a tie.
const usualSeparators = ",;\t|"

// readHeader finds the first row that has a heading for every field.
func readHeader(in *input, from format.Input) (*header, error) {
	name, fields, opts := from.Name, from.Fields, from.Options
	if opts.NoHeader {
		return standInHeader(in, from)
	}
	var search headerSearch
	for _, size := range [...]int{64 << 10, headLimit} { // the first nearly always does
		text, whole, err := in.sample(size)
		if err != nil {
			return nil, unreadable(name, err)
		}
		search = headerSearch{name: name, fields: fields, text: column.String(text), whole: whole}
		if search.run(opts) || whole {
			break
		}
	}
	switch h := search.best; {
	case h == nil || h.Found < len(fields):
		return nil, search.failure()
	case len(h.headings) > maxColumns:
		return nil, tooWide(name, h.line)
	case len(h.Twice) > 0:
		return nil, h.Twice.Err()
	}
	return search.best, nil
}

// standInHeader describes a file that has no header.
func standInHeader(in *input, from format.Input) (*header, error) {
	columns, err := grid.Headless(from, grid.Counted)
	if err != nil {
		return nil, err
	}
	sample, whole, err := in.sample(HeadSize)
	if err != nil {
		return nil, unreadable(from.Name, err)
	}
	text := strings.TrimPrefix(column.String(sample), utf8Mark)
	l, err := findLayout(text, whole, from, columns)
	if err != nil {
		return nil, err
	}
	h := &header{dialect: dialect{l.separator[0], findLineEnd(text)}, Match: columns.Match, headings: l.headings(), named: l.width, bodyLine: l.skip + 1}
	for range l.skip {
		var found bool
		if _, text, found = strings.Cut(text, string(h.lineEnd)); !found && !whole {
			return nil, oversized(from.Name, 1)
		}
	}
	h.bodyOffset = int64(len(sample) - len(text))
	return h, nil
}

type headerSearch struct {
	name   string
	fields []format.Field
	text   string // from the start of the file
	whole  bool   // it is all of it

	best    *header
	cutLine int64 // the first line whose record does not end within text
}

// run tries each line in turn, so that a stray quote in a title cannot hide the
// header. It reports whether it has found it.
func (s *headerSearch) run(opts format.Options) bool {
	at := len(s.text) - len(strings.TrimPrefix(s.text, utf8Mark))
	lineEnd := findLineEnd(s.text[at:])
	separators := usualSeparators
	for line := int64(1); line <= int64(opts.SkipRows+headerLines) && at < len(s.text); line++ {
		text, _, _ := strings.Cut(s.text[at:], string(lineEnd))
		if declared, ok := excelSeparator(text); ok && line == 1 {
			separators = string(declared)
		} else if line > int64(opts.SkipRows) {
			if given, ok := format.SeparatorNamed(opts.Separator); ok {
				separators = string(given)
			}
			for _, separator := range []byte(separators) {
				s.try(dialect{separator, lineEnd}, at, line)
			}
		}
		if s.best != nil && s.best.Found == len(s.fields) {
			return true
		}
		at += len(text) + 1
	}
	return false
}

// try keeps the record at a place if it is the best candidate so far.
func (s *headerSearch) try(d dialect, at int, line int64) {
	text := s.text[at:]
	written, end := d.split(nil, text)
	if end < 0 || end == len(text) && !s.whole {
		if s.cutLine == 0 {
			s.cutLine = line
		}
		return
	}
	if d.isBlank(text[:end]) {
		return
	}
	h := &header{
		dialect: d, headings: make([]string, len(written)), line: line,
		bodyLine:   line + 1 + int64(strings.Count(text[:end], string(d.lineEnd))),
		bodyOffset: int64(at + min(end+1, len(text))),
	}
	for i, w := range written {
		h.headings[i] = strings.Clone(d.content(w, nil))
		if h.headings[i] != "" {
			h.named = i + 1
		}
	}
	h.Match = heading.Locate(fault.Place{File: s.name, Line: line}, h.headings, s.fields)
	if s.best == nil || h.isBetterThan(s.best) {
		s.best = h
	}
}

// isBetterThan compares h with a candidate on the same or an earlier line. A row
// with none of the headings may still be the header if it is wider than a title.
func (h *header) isBetterThan(other *header) bool {
	if h.Found != other.Found {
		return h.Found > other.Found
	}
	return len(h.headings) > len(other.headings) && (h.line == other.line || len(other.headings) == 1)
}

// findLineEnd returns CR if the first line ends in that alone, and otherwise LF.
// The separator is not known yet, so a quote is taken to open after any of them.
func findLineEnd(text string) byte {
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			if at == 0 || strings.IndexByte(usualSeparators+`"`, text[at-1]) >= 0 {
				at += 1 + strings.IndexByte(text[at+1:], '"')
			}
		case '\n':
			return '\n'
		case '\r':
			if strings.HasPrefix(strings.TrimLeft(text[at:], "\r"), "\n") {
				return '\n'
			}
			return '\r'
		}
	}
	return '\n'
}

// excelSeparator reads the line sep=; with which a file tells Excel its separator.
func excelSeparator(line string) (byte, bool) {
	line = strings.Trim(strings.TrimRight(line, "\r"), `"`)
	const prefix = "sep="
	if len(line) <= len(prefix) || !strings.EqualFold(line[:len(prefix)], prefix) {
		return 0, false
	}
	separator, ok := format.SeparatorNamed(line[len(prefix) : len(prefix)+1])
	return separator, ok && strings.Trim(line[len(prefix):], string(separator)+" ") == ""
}

// is reports whether a record repeats the header.
func (h *header) is(record string) bool {
	written, _ := h.split(nil, strings.TrimPrefix(record, utf8Mark))
	if len(written) != len(h.headings) {
		return false
	}
	for i, w := range written {
		if !strings.EqualFold(h.content(w, nil), h.headings[i]) {
			return false
		}
	}
	return true
}
