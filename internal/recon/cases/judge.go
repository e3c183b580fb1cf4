package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/result"
)

func (t *trial) judgeError(message string) []Failure {
	switch {
	case t.failure == nil:
		return []Failure{{t.place, "the run finishes", "it stops: " + message}}
	case !strings.Contains(message, strings.TrimSpace(t.failure.Text)):
		return []Failure{{t.failure.Place, t.spellFailure(), "it stops: " + message}}
	}
	return nil
}

func (t *trial) spellFailure() string {
	return fmt.Sprintf("the run stops with %q", strings.TrimSpace(t.failure.Text))
}

func (t *trial) judge(a *actual) (failures []Failure) {
	if t.failure != nil {
		return []Failure{{t.failure.Place, t.spellFailure(), "it finishes"}}
	}
	claimed, shown := make([]bool, len(a.outcomes)), make([]bool, len(a.outcomes))
	var unmet []outcome
	for _, want := range t.outcomes {
		met := false
		for i, got := range a.outcomes {
			if met = !claimed[i] && want.describes(got); met {
				claimed[i] = true
				break
			}
		}
		if !met {
			unmet = append(unmet, want)
		}
	}
	for _, want := range unmet {
		f := Failure{want.place, t.spell(want), t.whatBecameOf(want, a, shown)}
		if slices.ContainsFunc(a.outcomes, want.describes) {
			f.Expected += ", a second time"
		}
		failures = append(failures, f)
	}
	for i, got := range a.outcomes {
		if place, isListed := t.lists[got.list]; isListed && !claimed[i] && !shown[i] {
			failures = append(failures, Failure{place, "no " + got.one + " but those listed", t.spell(got)})
		}
	}
	for _, v := range t.values {
		failures = append(failures, t.judgeValue(v, a)...)
	}
	slices.SortStableFunc(failures, func(a, b Failure) int { return cmp.Compare(a.Line, b.Line) })
	return failures
}

func (want outcome) describes(got outcome) bool {
	if want.list != got.list || !slices.Equal(want.records[0], got.records[0]) || !slices.Equal(want.records[1], got.records[1]) {
		return false
	}
	for key, text := range want.details {
		same := text == got.details[key]
		switch key {
		case "difference", "rank":
			same = same || sameNumber(text, got.details[key])
		case "detail", "rule", "problem":
			same = strings.Contains(got.details[key], text)
		}
		if !same {
			return false
		}
	}
	return true
}

func sameNumber(a, b string) bool {
	x, isNumber := number(a)
	y, isNumberToo := number(b)
	return isNumber && isNumberToo && x.Cmp(y) == 0
}

// whatBecameOf spells the actual outcomes of some rows, and marks them as shown.
func (t *trial) whatBecameOf(want outcome, a *actual, shown []bool) string {
	var lines []string
	for side, names := range want.records {
		for _, name := range names {
			found := false
			for i, got := range a.outcomes {
				if slices.Contains(got.records[side], name) && (got.key != "suggestions" || want.list == got.list) {
					if found, shown[i] = true, true; !slices.Contains(lines, t.spell(got)) {
						lines = append(lines, t.spell(got))
					}
				}
			}
			if !found {
				lines = append(lines, fmt.Sprintf("no record of %s starts on line %s", t.plan.Sides[side].Name, name))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// spell writes an outcome much as a case would.
func (t *trial) spell(o outcome) string {
	var parts []string
	for side, names := range o.records {
		if len(names) > 0 {
			parts = append(parts, t.plan.Sides[side].Name+": "+spellRows(names))
		}
	}
	for _, key := range o.list.details {
		if text := o.details[key]; text != "" {
			parts = append(parts, key+": "+text)
		}
	}
	return o.one + " {" + strings.Join(parts, ", ") + "}"
}

func (t *trial) judgeValue(v value, a *actual) []Failure {
	side := t.plan.Sides[v.side]
	field, cells := side.Fields[v.slot], a.fields[v.side][v.row]
	spell := func(text string) string {
		if text != "" && field.Type.Kind == column.Text {
			text = fmt.Sprintf("%q", text)
		}
		return fmt.Sprintf("%s of %s %s is %s", field.Name, side.Name, v.row, cmp.Or(text, "null"))
	}
	if cells == nil {
		var row outcome
		row.records[v.side] = []string{v.row}
		return []Failure{{v.place, spell(v.text), t.whatBecameOf(row, a, make([]bool, len(a.outcomes)))}}
	}
	got := cells[v.slot]
	same := got == v.text
	switch field.Type.Kind {
	case column.Text:
		got = result.Unguarded(got)
		same = same || got == v.text
	case column.Integer, column.Decimal:
		same = same || sameNumber(got, v.text)
	case column.Timestamp:
		micros, err := column.ParseTimestamp(v.text)
		same = same || err == nil && got == string(column.Value{Number: column.Int(micros)}.Append(nil, field.Type))
	}
	if same {
		return nil
	}
	return []Failure{{v.place, spell(v.text), spell(got)}}
}
