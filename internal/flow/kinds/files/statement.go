package files

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// statement is the text of a control file: labelled lines, a table, bare cells or JSON.
type statement struct {
	text  string
	lines []string
	// filled are the lines that hold something, and naming those that may name a file, by its name.
	filled []int
	naming map[string][]int
	// headers remembers where each label heads a column, since a manifest is asked once for every file.
	headers map[string]header
}

type header struct {
	line, column int // line is -1 if there is none
	separator    rune
}

// separators are in the order in which they are trusted: a comma may be part of a number.
const separators = "\t|;, "

func newStatement(text string) *statement {
	s := &statement{text: text, lines: strings.Split(text, "\n"), naming: map[string][]int{}, headers: map[string]header{}}
	for i, line := range s.lines {
		if s.lines[i] = cell.Trim(line); strings.Trim(s.lines[i], separators+"\"\x1a") == "" {
			continue
		}
		s.filled = append(s.filled, i)
		for _, name := range slices.Compact(slices.Sorted(slices.Values(namesIn(line)))) {
			s.naming[name] = append(s.naming[name], i)
		}
	}
	return s
}

// sighting is a figure, and its line from 0.
type sighting struct {
	text string
	line int
}

// find returns a figure for the file that entry names, or for "" the only one. If it cannot, it says why.
func (s *statement) find(pattern *regexp.Regexp, figure format.Total, entry string) (text string, line int64, problem string) {
	var found []sighting
	what := fault.Quote(figure.Column)
	rows := s.filled
	if entry != "" {
		rows = s.naming[entry]
	}
	switch number, err := strconv.Atoi(figure.Column); {
	case figure.Group != "":
		found, what = s.matching(pattern, figure.Group, entry), "what the pattern matches"
	case strings.HasPrefix(strings.TrimSpace(s.text), "{"):
		if !gjson.Valid(s.text) {
			return "", 0, "the file starts as JSON does, but is not valid JSON"
		}
		if value := gjson.Get(s.text, figure.Column); value.Exists() {
			found = []sighting{{strings.Trim(value.Raw, `"`), -1}} // Raw keeps every digit
		}
	case err == nil && number > 0:
		found, what = s.numbered(rows, number-1), "a figure in column "+figure.Column
	default:
		if found = s.headed(rows, labelOf(figure.Column)); found == nil {
			found = s.labelled(labelOf(figure.Column))
		}
	}
	if found == nil {
		return "", 0, "the file does not have " + what
	}
	for _, other := range found[1:] {
		if other.text != found[0].text {
			return "", int64(other.line + 1), fmt.Sprintf("this gives %s, and line %d gives %s", fault.Quote(other.text), found[0].line+1, fault.Quote(found[0].text))
		}
	}
	return found[0].text, int64(found[0].line + 1), ""
}

// matching looks in the lines that name a file, and then in all the text.
func (s *statement) matching(pattern *regexp.Regexp, group, entry string) (found []sighting) {
	g := pattern.SubexpIndex(group)
	for _, i := range s.naming[entry] {
		if m := pattern.FindStringSubmatch(s.lines[i]); m != nil && entry != "" {
			found = append(found, sighting{m[g], i})
		}
	}
	if found != nil {
		return found
	}
	for _, m := range pattern.FindAllStringSubmatchIndex(s.text, 100) {
		if start := m[2*g]; start >= 0 {
			found = append(found, sighting{s.text[start:m[2*g+1]], strings.Count(s.text[:start], "\n")})
		}
	}
	return found
}

func cellsOf(line string, separator rune) []string {
	if separator == ' ' {
		return strings.Fields(line)
	}
	r := csv.NewReader(strings.NewReader(line))
	r.Comma, r.LazyQuotes, r.TrimLeadingSpace = separator, true, separator != '\t'
	cells, _ := r.Read() // one line always gives its cells
	return cells
}

// separatorOf returns the first that cuts a line into cells.
func separatorOf(line string) rune {
	for _, separator := range separators {
		if len(cellsOf(line, separator)) > 1 {
			return separator
		}
	}
	return ' '
}

// figureLike is what could be a number, and no heading.
var figureLike = regexp.MustCompile(`^[^\pL\d]*\d[^\pL]*$`)

func (s *statement) numbered(rows []int, column int) (found []sighting) {
	for _, i := range rows {
		if cells := cellsOf(s.lines[i], separatorOf(s.lines[i])); column < len(cells) && figureLike.MatchString(cells[column]) {
			found = append(found, sighting{cell.Trim(cells[column]), i})
		}
	}
	return found
}

// headed finds the cells below a heading. A header has no figure in it, and a row of another width is not its table's.
func (s *statement) headed(rows []int, label string) (found []sighting) {
	h, known := s.headers[label]
	if !known {
		h.line = -1
		for _, i := range s.filled {
			separator := separatorOf(s.lines[i])
			cells := cellsOf(s.lines[i], separator)
			if at := slices.IndexFunc(cells, func(c string) bool { return labelOf(c) == label }); at >= 0 && !slices.ContainsFunc(cells, figureLike.MatchString) {
				h = header{i, at, separator}
				break
			}
		}
		s.headers[label] = h
	}
	if h.line < 0 {
		return nil
	}
	width := len(cellsOf(s.lines[h.line], h.separator))
	for _, i := range rows {
		if cells := cellsOf(s.lines[i], h.separator); i > h.line && h.column < len(cells) && strings.Join(cells[min(width, len(cells)):], "") == "" {
			found = append(found, sighting{cell.Trim(cells[h.column]), i})
		}
	}
	return found
}

var labelledLine = regexp.MustCompile(`^(.*?)\s*[=:：,;|\t]\s*(.*?)[\s,;|]*$|^(.*\S)\s+(\S+)$`)

// labelled finds lines such as "Records: 3" and "total=5.00".
func (s *statement) labelled(label string) (found []sighting) {
	for _, i := range s.filled {
		if m := labelledLine.FindStringSubmatch(s.lines[i]); m != nil && labelOf(m[1]+m[3]) == label {
			found = append(found, sighting{strings.Trim(m[2]+m[4], `"`), i})
		} else if words := strings.Fields(s.lines[i]); len(words) == 2 && labelOf(words[0]) == label { // as in "total 1,250.00"
			found = append(found, sighting{words[1], i})
		}
	}
	return found
}
