package derived

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// rounded is how a spreadsheet saves a number of twelve digits or more.
var rounded = regexp.MustCompile(`^\d([.,]\d+)?[Ee]\+\d\d$`)

func (s *sighting) findDamage(texts []string, numbers []int64) {
	for i, text := range texts {
		if n := len(text); n >= len("1E+22") && text[n-3] == '+' && rounded.MatchString(text) {
			s.merge(sighting{1, numbers[i], strings.Clone(text)})
		}
	}
}

func (t *table) damaged(f format.Field, seen sighting) *fault.Error {
	problem := fmt.Sprintf("%s %s is damaged: a spreadsheet took it for a number and dropped its last digits", f.Column, fault.Quote(seen.value))
	if seen.count > 1 {
		problem += fmt.Sprintf(" (%d such values in all)", seen.count)
	}
	return &fault.Error{
		Place: t.place(seen.number), Problem: problem,
		Mend: "as a key it can miss its counterpart or meet a wrong one, so use the file as it was first exported",
	}
}
