package plan

import (
	"regexp"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// trailer is a format.Trailer in which a total may not yet have its field.
type trailer struct {
	format.Trailer
	at fault.Place
}

func (s *sideScope) readTrailer(n *node) *trailer {
	m := s.mapping(n, "trailer", "count", "total", "pattern", "count_includes")
	if m == nil {
		return nil
	}
	t, faults := &trailer{Trailer: format.Trailer{Count: s.text(m.get("count"), "count")}, at: s.place(n)}, s.errors.count
	if total := m.get("total"); total != nil && total.kind == mappingNode {
		for _, e := range total.entries {
			t.Totals = append(t.Totals, format.Total{Field: e.key.text, Column: s.text(e.value, "a total's column")})
		}
	} else if name := s.text(total, "total"); name != "" {
		t.Totals = append(t.Totals, format.Total{Column: name})
	}
	for _, item := range s.list(m.get("count_includes")) {
		if s.choice(item, "count_includes", "header", "trailer") != "" {
			t.Others++
		}
	}
	hasCount := t.Count != ""
	if text := s.text(m.get("pattern"), "pattern"); text != "" {
		var err error
		if t.Pattern, err = regexp.Compile(text); err != nil {
			s.fail(s.place(m.get("pattern")), "the pattern is not a regular expression: "+err.Error(), `write it as in '^Total (?P<count>\d+) rows, (?P<total>\S+)'`)
			return nil
		}
		for _, group := range t.Pattern.SubexpNames() {
			switch hasCount = hasCount || group == "count"; group {
			case "", "count":
			case "total":
				t.Totals = append(t.Totals, format.Total{Group: group})
			default:
				t.Totals = append(t.Totals, format.Total{Field: group, Group: group})
			}
		}
	}
	if !hasCount && len(t.Totals) == 0 && !m.unknown && s.errors.count == faults {
		s.fail(t.at, "the trailer has nothing to check", "name its columns, as in trailer: {count: 2, total: 3}, or use skip_footer:")
	}
	return t
}

// settleTrailer gives a bare total to the side's amount, or else to its only decimal.
func (s *sideScope) settleTrailer(t *trailer, fields []format.Field) *format.Trailer {
	var numbers, decimals []string
	for _, f := range fields {
		if f.Type.IsNumber() {
			numbers = append(numbers, f.Name)
		}
		if f.Type.Kind == column.Decimal {
			decimals = append(decimals, f.Name)
		}
	}
	settled := t.Trailer
	settled.Totals = slices.Clone(t.Totals)
	for i := range settled.Totals {
		switch name := &settled.Totals[i].Field; {
		case *name == "" && slices.Contains(numbers, s.amountName):
			*name = s.amountName
		case *name == "" && len(decimals) == 1:
			*name = decimals[0]
		case *name == "":
			s.fail(t.at, "the trailer's total could be of any of the side's numbers", "say which, as in total: {paid: 3}")
		case !slices.Contains(numbers, *name):
			s.fail(t.at, "the trailer totals "+fault.Quote(*name)+", which is not a number that the file has", s.suggest(*name, numbers, "name one of its fields"))
		}
	}
	return &settled
}
