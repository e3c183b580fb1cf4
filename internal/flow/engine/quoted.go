package engine

import (
	"regexp"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

var quotedValue = regexp.MustCompile(`'(?::(\w+)|\{(\w+)(?::[^}']*)?\})'`)

// templated is how other schedulers paste a value in: {{ ds }} and ${bizdate}. An array such as '{{1,2},{3,4}}' is not.
var templated = regexp.MustCompile(`\{\{-? *[A-Za-z_][\w.]*(?: *[|(][^{}\n]*)? *-?\}\}|\$\{[A-Za-z_][\w.]*\}`)

// comments matches those, and the strings that could seem to hold one.
var comments = regexp.MustCompile(`(?s)'[^']*'|--[^\n]*|/\*.*?\*/`)

// refuseQuotedValues is for '{date}' and ':date', which would match no row, and so empty a partition.
func refuseQuotedValues(s *task.Source, text string, place func(int) fault.Place) {
	for _, in := range comments.FindAllStringIndex(text, -1) {
		if at := templated.FindStringIndex(text[in[0]:in[1]]); at != nil && text[in[0]] == '\'' {
			s.Report(&fault.Error{
				Place: place(in[0] + at[0]), Problem: text[in[0]+at[0]:in[0]+at[1]] + " is only text, since nothing is pasted into SQL",
				Mend: "write :date, with no quotes, or another :parameter; if that text is meant, make it of two strings",
			})
		}
	}
	for _, at := range quotedValue.FindAllStringSubmatchIndex(text, -1) {
		name := string(quotedValue.ExpandString(nil, "$1$2", text, at))
		if _, declared := s.Params[name]; declared || name == task.DateValue || name == task.PartitionValue {
			s.Report(&fault.Error{Place: place(at[0]), Problem: text[at[0]:at[1]] + " is only text, since nothing is pasted into SQL", Mend: "write :" + name + ", with no quotes"})
		}
	}
}
