package figures

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tieout/tieout/internal/recon/report"
)

// Money spells an amount for a reader.
func Money(amount, currency string) string {
	return strings.TrimSpace(report.Grouped(amount) + " " + currency)
}

// Count spells a number for a reader.
func Count[N int | int64](n N) string { return report.Count(int64(n)) }

// Few joins a list's first items, and counts the rest.
func Few[T any](items []T) string {
	const most = 6
	var texts []string
	for _, item := range items[:min(most, len(items))] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		return strings.Join(texts, ", ") + " and " + Count(len(items)-most) + " more"
	}
	return strings.Join(texts, ", ")
}

// Text is output for a terminal, on which nothing that users wrote can act.
type Text struct{ strings.Builder }

// Line adds a line.
func (t *Text) Line(format string, args ...any) {
	t.WriteString(report.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// Table adds a heading and its rows, after a blank line unless it comes first. A heading that starts
// with > marks a column of figures, which are never shortened. A column with no values is left out.
func (t *Text) Table(heading []string, rows [][]string) {
	const mostText = 48
	if len(rows) == 0 {
		return
	}
	lines := make([]string, 1+len(rows))
	for c, title := range heading {
		title, figure := strings.CutPrefix(title, ">")
		cells, width := []string{title}, 0
		for _, row := range rows {
			cells = append(cells, row[c])
		}
		if !slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != "" }) {
			continue
		}
		for r, cell := range cells {
			if cells[r] = report.Printable(cell); !figure && c < len(heading)-1 {
				cells[r] = runewidth.Truncate(cells[r], mostText, "...")
			}
			width = max(width, runewidth.StringWidth(cells[r]))
		}
		for r, cell := range cells {
			if figure {
				cell = runewidth.FillLeft(cell, width)
			}
			lines[r] += runewidth.FillRight(cell, width) + "  "
		}
	}
	if t.Len() > 0 {
		t.WriteByte('\n')
	}
	for _, line := range lines {
		t.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// Totals adds a table of amounts by side and currency.
func (t *Text) Totals(title string, totals []Total) {
	var rows [][]string
	for _, total := range totals {
		row := []string{"  " + total.Side, Count(total.Breaks), "", total.Currency}
		if total.Amount != nil {
			row[2] = report.Grouped(*total.Amount)
		}
		rows = append(rows, row)
	}
	t.Table([]string{title, ">breaks", ">amount", ""}, rows)
}
