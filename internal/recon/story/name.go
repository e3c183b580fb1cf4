package story

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
)

var recordName = regexp.MustCompile(`^(?s)(.+):0*([1-9]\d{0,13})(?:\.([1-9]\d{0,13}))?$`)

// parse reads side:line, side:file:line, or file:line if only one side has that file. Carried rows count as a file.
func (t *teller) parse(text string) (*subject, error) {
	sides := []string{t.summary.Left, t.summary.Right}
	parts := recordName.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return nil, &fault.Error{Problem: fault.Quote(text) + " names no record", Mend: fmt.Sprintf("write the side and the line, as in %s:17 or %s:17", sides[0], sides[1])}
	}
	s := &subject{Record: &Record{Cells: []Value{}, Cleaning: []Step{}, Fields: []Value{}}}
	s.line, _ = strconv.ParseInt(parts[2], 10, 64)
	s.nth, _ = strconv.ParseInt(cmp.Or(parts[3], "1"), 10, 64)
	type place struct{ side, file int }
	var found []place
	var files []string
	for side, name := range sides {
		file, named := parts[1], strings.EqualFold(parts[1], name)
		if len(file) > len(name) && strings.EqualFold(file[:len(name)+1], name+":") {
			file, named = file[len(name)+1:], true
		} else if named {
			file = ""
		}
		var own []place
		for _, i := range t.filesNamed(side, file) {
			own = append(own, place{side, i})
		}
		if found = append(found, own...); named {
			found, files = own, nil
			for _, in := range t.inputs(side) {
				files = append(files, name+":"+in.File+":"+parts[2])
			}
			if t.carried(side) > 0 {
				files = append(files, name+":"+replay.CarriedName+":"+parts[2])
			}
			break
		}
	}
	switch {
	case len(found) == 1:
	case files != nil:
		return nil, &fault.Error{Problem: fault.Quote(text) + " does not pick one of the side's inputs", Mend: "write " + fault.Shorten(strings.Join(files, " or "), 400)}
	default:
		return nil, &fault.Error{
			Problem: fmt.Sprintf("this result has no side %s", fault.Quote(parts[1])),
			Mend:    cmp.Or(fault.DidYouMean(parts[1], sides), "its sides are "+sides[0]+" and "+sides[1]),
		}
	}
	s.side, s.file = found[0].side, found[0].file
	t.rename(s, s.line)
	return s, nil
}

// filesNamed returns a side's inputs of a name, percent-encoded or not, or else those that it names from another folder. "" is any.
func (t *teller) filesNamed(side int, name string) []int {
	if name == replay.CarriedName && t.carried(side) > 0 {
		return []int{carriedFile}
	}
	decoded, _ := url.PathUnescape(name)
	var whole, last []int
	for i, in := range t.inputs(side) {
		if name == "" || in.File == name || in.File == decoded {
			whole = append(whole, i)
		} else if path.Base(in.File) == name || path.Base(in.File) == decoded || strings.HasSuffix(filepath.ToSlash(name), "/"+in.File) {
			last = append(last, i)
		}
	}
	if whole != nil {
		return whole
	}
	return last
}

// rename makes a subject the record on a line of its file.
func (t *teller) rename(s *subject, line int64) {
	inputs := t.inputs(s.side)
	if s.line, s.Side = line, t.sideName(s.side); s.file == carriedFile {
		s.Name, s.Place = fmt.Sprintf("%s:%d", replay.CarriedName, line), fault.Place{File: filepath.Join(t.dir, replay.CarriedFile(s.Side))}
	} else {
		names := result.Names{Several: len(inputs) > 1, Carried: t.carried(s.side)}
		names.AddFile(inputs[s.file].File, names.Carried, nil)
		s.Name, s.Place = names.Name(names.Carried+line), fault.Place{File: inputs[s.file].File, Line: line}
	}
	if s.nth > 1 {
		s.Name += "." + strconv.FormatInt(s.nth, 10)
	}
}

func (s *subject) label() string { return s.Side + ":" + s.Name }

// split returns the parts of a record's name. The prefix is its file and a colon, or "".
func split(name string) (prefix string, line, nth int64) {
	cut := strings.LastIndexByte(name, ':') + 1
	number, after, shared := strings.Cut(name[cut:], ".")
	line, _ = strconv.ParseInt(number, 10, 64)
	if nth = 1; shared {
		nth, _ = strconv.ParseInt(after, 10, 64)
	}
	return name[:cut], line, nth
}

func compareNames(a, b string) int {
	_, aLine, aNth := split(a)
	_, bLine, bNth := split(b)
	return cmp.Or(cmp.Compare(aLine, bLine), cmp.Compare(aNth, bNth))
}

// noRecord says what a line is, if it is no record.
func (t *teller) noRecord(s *subject) error {
	in := t.inputs(s.side)[s.file]
	e := &fault.Error{Place: s.Place, Problem: "no record starts on this line"}
	switch _, line, _ := split(s.before); {
	case in.Records == 0:
		e.Problem = "this input has no records"
	case line == s.line:
		e.Problem = fmt.Sprintf("this line has no record number %d", s.nth)
	case s.line == in.HeaderLine:
		e.Problem = "this line is the header, and not a record"
	case slices.Contains(in.FooterLines, s.line):
		e.Problem = "this line is a footer, and not a record"
	case s.before == "":
		e.Problem = "this line comes before the first record"
	case s.after == "":
		e.Problem = "no record starts on this line or after it"
	}
	var nearest []string
	for _, name := range []string{s.before, s.after} {
		if name != "" {
			nearest = append(nearest, s.Side+":"+name)
		}
	}
	if nearest != nil {
		e.Mend = "the nearest " + map[int]string{1: "is ", 2: "are "}[len(nearest)] + strings.Join(nearest, " and ")
	}
	return append(slices.Clone(t.story.Changed), e).Err()
}
