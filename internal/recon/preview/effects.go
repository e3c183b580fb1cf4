package preview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

const shownExamples = 3

// RuleEffect is what one cleaning rule did.
type RuleEffect struct {
	Rule     string        `json:"rule"`
	Line     int64         `json:"line" doc:"In the plan"`
	Does     string        `json:"does" enum:"changes,drops,merges"`
	Rows     int64         `json:"rows" doc:"How many it changed or dropped. The records that sums merged are all counted on the side's last."`
	Examples []RuleExample `json:"examples,omitempty"`
}

// RuleExample is a row that a rule touched. Only a change has values.
type RuleExample struct {
	Record string `json:"record"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

func (e *RuleEffect) show(example RuleExample) {
	if len(e.Examples) < shownExamples {
		e.Examples = append(e.Examples, example)
	}
}

// watcher notes what each of a side's rules does.
type watcher struct {
	sample  *sample
	effects []*RuleEffect
	byRule  map[*plan.Rule]*RuleEffect
	creates map[int]*plan.Rule // by slot
	lastSum *RuleEffect
	order   int // the column
}

func newWatcher(s *sample) *watcher {
	w := &watcher{sample: s, byRule: map[*plan.Rule]*RuleEffect{}, creates: map[int]*plan.Rule{}, order: clean.Compile(s.side).Order}
	w.list(s.side.Rules)
	return w
}

func (w *watcher) list(rules []*plan.Rule) {
	for _, rule := range rules {
		e := &RuleEffect{Rule: rule.Text, Line: rule.Place.Line, Does: "drops"}
		switch rule.Kind {
		case plan.Gate:
			w.list(rule.Then)
			continue
		case plan.Sum:
			e.Does, w.lastSum = "merges", e
		case plan.Set:
			if e.Does = "changes"; w.sample.side.Fields[rule.Slot].Read.Kind == column.None {
				w.creates[rule.Slot] = cmp.Or(w.creates[rule.Slot], rule)
			}
		}
		w.effects, w.byRule[rule] = append(w.effects, e), e
	}
}

func (w *watcher) watch(rule *plan.Rule, b *column.Batch, rows []int32) func() {
	before := make([]string, len(rows))
	for i := 0; i < len(rows) && w.creates[rule.Slot] != rule; i++ {
		before[i] = string(b.Cols[rule.Slot].Append(nil, int(rows[i])))
	}
	return func() {
		e := w.byRule[rule]
		for i, row := range rows {
			if after := string(b.Cols[rule.Slot].Append(nil, int(row))); after != before[i] {
				e.Rows++
				e.show(RuleExample{w.sample.names.Name(b.Cols[w.order].Ints[row]), fault.Shorten(before[i], longestCell), fault.Shorten(after, longestCell)})
			}
		}
	}
}

// follow reads from a result what became of the rows that are shown, and what the rules dropped and merged.
func (s *SampledSide) follow(folder string, counted *summary.Summary, w *watcher) error {
	shown := map[string]*SampledRow{}
	for _, row := range s.Rows {
		shown[row.Record] = row
	}
	s.Rules = w.effects
	drops := counted.Sides[s.Name].DroppedBy
	for _, e := range s.Rules {
		if i := slices.IndexFunc(drops, func(d summary.Drop) bool { return d.Line == e.Line && d.Rule == e.Rule }); i >= 0 {
			e.Rows = drops[i].Records
			drops = slices.Delete(drops, i, i+1)
		}
	}
	for _, list := range []struct {
		file, fate   string
		records, why int // columns
	}{{"matched", "matched", 2, 1}, {"breaks", "break", 0, 1}, {"dropped", "dropped", 0, 1}, {"rejects", "rejected", 0, 3}} {
		name := list.file + "-" + s.Name + ".csv"
		if !slices.Contains(counted.Files, name) {
			continue
		}
		rows := result.OpenListed(folder, name, 2)
		for ; rows.Cells != nil; rows.Next() {
			records, why := strings.Fields(result.Unguarded(rows.Cells[list.records])), result.Unguarded(rows.Cells[list.why])
			w.note(records, list.fate, why)
			for _, record := range records[1:] {
				if row := shown[record]; row != nil {
					row.Fate, row.Why = "merged", records[0]
				}
			}
			row := shown[records[0]]
			if row == nil {
				continue
			}
			if row.Fate, row.Why = list.fate, why; list.fate == "matched" || list.fate == "break" {
				for _, cell := range rows.Cells[len(rows.Cells)-len(s.Fields):] {
					row.Cleaned = append(row.Cleaned, fault.Shorten(result.Unguarded(cell), longestCell))
				}
			}
		}
		if err := rows.Close(); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) note(records []string, fate, why string) {
	if len(records) > 1 && w.lastSum != nil {
		w.lastSum.Rows += int64(len(records))
		w.lastSum.show(RuleExample{Record: fault.Shorten(strings.Join(records, " + "), 40)})
	}
	if fate != "dropped" {
		return
	}
	if i := slices.IndexFunc(w.effects, func(e *RuleEffect) bool { return e.Rule == why && e.Rows > 0 }); i >= 0 {
		w.effects[i].show(RuleExample{Record: records[0]})
	}
}
