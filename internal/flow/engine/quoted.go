package engine

import (
	"regexp"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

var quotedValue = regexp.MustCompile(`'(?::(\w+)|\{(\w+)(?::[^}']*)?\})'`)

// refuseQuotedValues is for '{date}' and ':date', which would match no row, and so empty a partition.
func refuseQuotedValues(s *task.Source, text string, place func(int) fault.Place) {
	for _, at := range quotedValue.FindAllStringSubmatchIndex(text, -1) {
		name := string(quotedValue.ExpandString(nil, "$1$2", text, at))
		if _, declared := s.Params[name]; declared || name == task.DateValue || name == task.PartitionValue {
			s.Report(&fault.Error{Place: place(at[0]), Problem: text[at[0]:at[1]] + " is only text, since nothing is pasted into SQL", Mend: "write :" + name + ", with no quotes"})
		}
	}
}
