package plan

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/fault"
)

// source is the plan's text. It is held as characters because that is what
// YAML's columns and ours count; positions in this package index it.
type source struct {
	file  string
	text  []rune
	lines []int // where each starts
	// Where within last stopped. Going on from there keeps a rule of thousands
	// of conditions linear.
	last struct {
		node       *node
		offset, at int
	}
}

// newSource decodes a plan and evens out its line endings.
func newSource(file string, raw []byte) (*source, *fault.Error) {
	if len(raw) > maxBytes {
		return nil, &fault.Error{
			Place:   fault.Place{File: file},
			Problem: fmt.Sprintf("the plan is larger than %d MiB", maxBytes>>20),
			Mend:    "check that this is the plan and not a data file",
		}
	}
	// Windows PowerShell writes UTF-16 unless told otherwise.
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		if decoded, err := xunicode.UTF16(xunicode.LittleEndian, xunicode.ExpectBOM).NewDecoder().Bytes(raw); err == nil {
			raw = decoded
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(raw), "\ufeff"))
	s := &source{file: file, text: make([]rune, 0, utf8.RuneCountInString(text)), lines: []int{0}}
	for i, r := range text {
		switch {
		case r == '\n':
			s.lines = append(s.lines, len(s.text)+1)
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return nil, &fault.Error{Place: s.place(len(s.text)), Problem: "the plan is not UTF-8 text", Mend: "save it as UTF-8"}
		case r != '\t' && invisible(r):
			return nil, &fault.Error{Place: s.place(len(s.text)), Problem: fmt.Sprintf("the plan holds the invisible character %U", r), Mend: "delete it"}
		}
		s.text = append(s.text, r)
	}
	return s, nil
}

// invisible reports whether YAML refuses r, skips it or takes it for a line break.
func invisible(r rune) bool {
	return unicode.IsControl(r) || r >= '\u2028' && strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", r)
}

// at returns the character at i. Beyond the text there are only line ends.
func (s *source) at(i int) rune {
	if i < 0 || i >= len(s.text) {
		return '\n'
	}
	return s.text[i]
}

// position turns a line and column, which count from 1, into a position.
func (s *source) position(line, column int) int {
	if line < 1 || line > len(s.lines) {
		return len(s.text)
	}
	return min(s.lines[line-1]+max(column, 1)-1, len(s.text))
}

// line returns the index in s.lines of the line that holds position i.
func (s *source) line(i int) int {
	n, _ := slices.BinarySearch(s.lines, i+1)
	return n - 1
}

func (s *source) place(i int) fault.Place {
	n := s.line(i)
	return fault.Place{File: s.file, Line: int64(n + 1), Column: i - s.lines[n] + 1}
}

func blank(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }

func (s *source) lineEnd(i int) int {
	for s.at(i) != '\n' {
		i++
	}
	return i
}

// skipSpaces stays on the line.
func (s *source) skipSpaces(i int) int {
	for s.at(i) == ' ' || s.at(i) == '\t' {
		i++
	}
	return i
}

// skipProperties steps over the anchor and the tag that may precede a value.
func (s *source) skipProperties(i int) int {
	for s.at(i) == '&' || s.at(i) == '!' {
		for !blank(s.at(i)) {
			i++
		}
		for i < len(s.text) && (blank(s.at(i)) || s.at(i) == '#') {
			if s.at(i) == '#' {
				i = s.lineEnd(i)
			} else {
				i++
			}
		}
	}
	return i
}

// within finds a byte offset of a scalar's text in the plan. Quoting and
// folding change only white space and escapes, so it counts what is neither.
func (s *source) within(n *node, offset int) fault.Place {
	offset = min(max(offset, 0), len(n.text))
	from, i := 0, n.at
	switch {
	case s.last.node == n && s.last.offset <= offset:
		from, i = s.last.offset, s.last.at
	case n.style == singleQuoted, n.style == doubleQuoted:
		i++
	case n.style == block:
		i = s.lineEnd(i)
	}
	before := 0
	for _, r := range n.text[from:offset] {
		if !blank(r) {
			before++
		}
	}
	atEnd := strings.TrimSpace(n.text[offset:]) == ""
	for i < len(s.text) && (before > 0 || !atEnd) {
		r, width := s.decode(i, n.style)
		if !blank(r) {
			if before == 0 {
				break
			}
			before--
		}
		i += width
	}
	s.last.node, s.last.offset, s.last.at = n, offset, i
	return s.place(min(i, len(s.text)))
}

// decode returns the character written at i, as far as telling blanks from the
// rest needs, and how many characters spell it.
func (s *source) decode(i int, in style) (rune, int) {
	r := s.at(i)
	if in == singleQuoted && r == '\'' {
		return r, 2
	}
	if in != doubleQuoted || r != '\\' {
		return r, 1
	}
	switch r = s.at(i + 1); r {
	case 'n', 't':
		return ' ', 2
	case 'x', 'u', 'U':
		end := min(i+2+2<<strings.IndexRune("xuU", r), len(s.text))
		code, _ := strconv.ParseInt(string(s.text[i+2:end]), 16, 32) // YAML has checked the digits
		return rune(code), end - i
	}
	return r, 2
}

// oneLine joins the lines of a text that was written over several.
func oneLine(text string) string {
	if !strings.Contains(text, "\n") {
		return strings.TrimSpace(text)
	}
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// excerpt shows a piece of the plan in a message. Rules are full of both kinds
// of quote, so it stands between backticks, as it was written.
func excerpt(text string) string {
	const most = 240
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	return "`" + strings.Map(func(r rune) rune {
		if invisible(r) {
			return ' '
		}
		return r
	}, oneLine(text)) + "`"
}
