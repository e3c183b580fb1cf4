package diff

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/summary"
)

func (k Kind) label() string {
	return cmp.Or(map[Kind]string{RePaired: "re-paired", OtherPass: "other pass", OtherDifference: "other difference"}[k], string(k))
}

// WriteText writes the report for a person, less its warnings.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(report.Printable(fmt.Sprintf(format, args...)) + "\n") }
	line("%s -> %s: %s gained, %s lost, %s re-paired", r.Old.Dir, r.New.Dir,
		report.Counted(r.Changes[Gained].Matches, "match", "matches"), report.Count(r.Changes[Lost].Matches), report.Count(r.Changes[RePaired].Matches))
	if !r.Differs {
		line("No change: every record has the same outcome in both.")
	} else {
		for _, t := range [][][]string{r.changesTable(), r.recordsTable(), r.breaksTable(), r.passesTable()} {
			report.WriteTable(&b, t)
		}
	}
	var all int64
	for _, kind := range kinds {
		all += r.Changes[kind].Matches
		label := kind.label()
		for _, c := range r.Examples {
			if c.Kind != kind {
				continue
			} else if label != "" {
				line("")
				line("%s", strings.ToUpper(label[:1])+label[1:])
			}
			if label = ""; c.Old != nil && c.New != nil {
				line("  was %s", r.spell(c.Old))
				line("  now %s", r.spell(c.New))
			} else {
				line("  %s", r.spell(cmp.Or(c.Old, c.New)))
			}
		}
	}
	if all > int64(len(r.Examples)) {
		line("")
		line("These are %d of %s changes; --csv lists them all.", len(r.Examples), report.Count(all))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (r *Report) spell(m *Match) string {
	var halves []string
	for side, h := range []Half{m.Left, m.Right} {
		text := []string{r.Left, r.Right}[side] + ":" + h.Lines
		if h.Amount != nil {
			text += " (" + strings.TrimSpace(report.Grouped(*h.Amount)+" "+h.Currency) + ")"
		}
		if h.Lines != "" {
			halves = append(halves, text)
		}
	}
	text := strings.Join(halves, " with ") + ", " + report.PassLabel(m.Pass)
	if strings.Trim(m.Difference, "-0.") != "" {
		text += ", difference " + report.Grouped(m.Difference)
	}
	return text
}

// figures spells some amounts side by side, in a row for each currency. With change, the last is one.
func figures(change bool, columns ...summary.Money) (rows [][]string) {
	const mostCurrencies = 12
	byCurrency := map[string][]string{}
	for i, m := range columns {
		amounts := m.ByCurrency
		if amounts == nil && m.Amount != nil {
			amounts = map[string]string{"": *m.Amount}
		}
		for currency, amount := range amounts {
			if byCurrency[currency] == nil {
				byCurrency[currency] = make([]string, len(columns))
			}
			spell := report.Grouped
			if change && i == len(columns)-1 {
				spell = report.Signed
			}
			byCurrency[currency][i] = strings.TrimSpace(spell(amount) + " " + currency)
		}
	}
	for i, currency := range slices.Sorted(maps.Keys(byCurrency)) {
		if i == mostCurrencies {
			return append(rows, slices.Repeat([]string{"..."}, len(columns)))
		}
		rows = append(rows, byCurrency[currency])
	}
	return rows
}

// labelled adds rows to a table, with some leading cells before the first.
func labelled(t [][]string, rows [][]string, leading ...string) [][]string {
	for _, row := range rows {
		t, leading = append(t, slices.Concat(leading, row)), make([]string, len(leading))
	}
	return t
}

func (r *Report) changesTable() [][]string {
	t := [][]string{{"Matches", "changed", "", ""}}
	add := func(label, matches string, amounts map[string]summary.Money) {
		rows := figures(false, amounts[r.Left], amounts[r.Right])
		if rows == nil {
			rows = [][]string{{"", ""}}
		}
		for side, name := range []string{r.Left, r.Right} {
			if m, has := amounts[name]; has {
				if t[0][2+side] = name; m.Amount == nil && m.ByCurrency == nil {
					rows[0][side] = "unknown"
				}
			}
		}
		t = labelled(t, rows, label, matches)
	}
	for _, kind := range kinds {
		switch c := r.Changes[kind]; {
		case c.Matches == 0:
		case kind == Gained:
			add("  "+kind.label(), report.Count(c.Matches), c.New)
		default:
			if add("  "+kind.label(), report.Count(c.Matches), c.Old); kind != Lost && !sameAmounts(c.Old, c.New) {
				add("    now", "", c.New)
			}
		}
	}
	return t
}

func sameAmounts(a, b map[string]summary.Money) bool {
	return maps.EqualFunc(a, b, func(x, y summary.Money) bool {
		return slices.EqualFunc(figures(false, x), figures(false, y), slices.Equal)
	})
}

func (r *Report) recordsTable() [][]string {
	t := [][]string{{"Records", r.Left, r.Right}}
	for _, m := range r.Records {
		label := fmt.Sprintf("  %s -> %s", m.Old, m.New)
		if m.Old == m.New {
			label = "  " + m.Old + ", for another reason"
		}
		at := slices.IndexFunc(t, func(row []string) bool { return row[0] == label })
		if at < 0 {
			at, t = len(t), append(t, []string{label, "0", "0"})
		}
		t[at][1+slices.Index([]string{r.Left, r.Right}, m.Side)] = report.Count(m.Records)
	}
	return t
}

func compared(t [][]string, label string, c Counts) [][]string {
	return append(t, []string{label, report.Count(c.Old), report.Count(c.New), report.Signed(strconv.FormatInt(c.Change, 10))})
}

func (a Amounts) rows() [][]string { return figures(true, a.Old, a.New, a.Change) }

func (r *Report) breaksTable() [][]string {
	t := [][]string{{"Breaks", "old", "new", "change"}}
	for _, name := range []string{r.Left, r.Right} {
		t = labelled(compared(t, "  "+name, r.Sides[name].Breaks), r.Sides[name].Unmatched.rows(), "    amount")
	}
	return t
}

func (r *Report) passesTable() [][]string {
	t := [][]string{{"Passes", "old", "new", "change"}}
	for _, p := range r.Passes {
		t = compared(t, "  "+p.Name, p.Matches)
		for i, a := range []Amounts{p.Left, p.Right, p.Difference} {
			changed := slices.DeleteFunc(a.rows(), func(row []string) bool { return !strings.HasPrefix(row[2], "+") && !strings.HasPrefix(row[2], "-") })
			t = labelled(t, changed, "    "+[]string{r.Left, r.Right, "difference"}[i])
		}
	}
	return t
}
