package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// actual is what the engine made of a case.
type actual struct {
	outcomes []outcome
	fields   [2]map[string][]string // after cleaning, by each record of a row that matched or is a break
}

func (t *trial) readResult(dir string, s *summary.Summary) (*actual, error) {
	a := &actual{fields: [2]map[string][]string{{}, {}}}
	var err error
	each := func(name string, visit func(header, cells []string)) {
		if slices.Contains(s.Files, name) {
			rows := result.OpenListed(dir, name, 2)
			for ; rows.Cells != nil; rows.Next() {
				visit(rows.Header, rows.Cells)
			}
			err = cmp.Or(err, rows.Close())
		}
	}
	for _, l := range lists {
		if l.isPaired() {
			each(l.file, func(header, cells []string) {
				records := [2][]string{t.given[0].namesIn(cells[1]), t.given[1].namesIn(cells[2])}
				a.outcomes = append(a.outcomes, outcome{list: l, records: records, details: l.pick(header, cells)})
			})
			continue
		}
		for side, g := range t.given {
			each(fmt.Sprintf(l.file, g.side.Name), func(header, cells []string) {
				o := outcome{list: l, details: l.pick(header, cells)}
				if o.records[side] = g.namesIn(cells[0]); o.details["counterpart"] != "" {
					o.details["counterpart"] = spellRows(t.given[1-side].namesIn(o.details["counterpart"]))
				}
				a.outcomes = append(a.outcomes, o)
			})
		}
	}
	for side, g := range t.given {
		for file, lines := range map[string]int{"breaks-%s.csv": 0, "matched-%s.csv": 2} {
			each(fmt.Sprintf(file, g.side.Name), func(_, cells []string) {
				fields := slices.Clone(cells[len(cells)-len(g.side.Fields):])
				for _, name := range g.namesIn(cells[lines]) {
					a.fields[side][name] = fields
				}
			})
		}
	}
	return a, err
}

// pick returns the details in a row. A side's name, in the second or third column, may be any word.
func (l *list) pick(header, cells []string) map[string]string {
	details := map[string]string{}
	for i, heading := range slices.Backward(header) {
		if slices.Contains(l.details, heading) && (!l.isPaired() || i == 0 || i > 2) {
			details[heading] = result.Unguarded(cells[i])
		}
	}
	return details
}

func (g *given) namesIn(cell string) (names []string) {
	for record := range strings.FieldsSeq(cell) {
		names = append(names, g.nameOf(record))
	}
	return sortedRows(names)
}
