package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/derived"
)

func filled(cells []string) (n int) {
	for _, text := range cells {
		if text != "" {
			n++
		}
	}
	return n
}

// findTable takes the header, whatever is above it, and any footer out of a sample's rows.
func (s *side) findTable(sample *format.Sample) {
	rows := sample.Rows
	at := findHeader(rows)
	if at >= 0 {
		for _, text := range rows[at].Cells {
			sample.Columns = append(sample.Columns, format.SampleColumn{Name: text})
		}
		rows = rows[at+1:]
	} else {
		width := usualWidth(rows)
		s.set("header", "false", "so each field names its column by number")
		if above := slices.IndexFunc(rows, func(r format.SampleRow) bool { return len(r.Cells) == width }); above > 0 {
			s.set("skip_rows", strconv.FormatInt(rows[above].Line-1, 10), "")
			rows = rows[above:]
		}
		if sample.Separator != "" {
			s.set("separator", sample.Separator, "")
		}
		sample.Columns = make([]format.SampleColumn, width)
	}
	if s.whole {
		s.footer = footerRows(rows)
		rows = rows[:len(rows)-s.footer]
	}
	continues := func(r format.SampleRow) bool {
		return r.Cells[0] == "" && filled(r.Cells) == 1 && !isValue(cmp.Or(r.Cells...))
	}
	if records := slices.DeleteFunc(slices.Clone(rows), continues); at >= 0 && len(records) < len(rows) && len(sample.Columns) > 2 && sample.Columns[0].Name != "" {
		s.set("continue_if_empty", sample.Columns[0].Name, "some rows only go on with the text of the row above")
		rows = records
	}
	sample.Rows = rows
}

func usualWidth(rows []format.SampleRow) (usual int) {
	counts := map[int]int{}
	for _, r := range rows {
		if counts[len(r.Cells)]++; counts[len(r.Cells)] > counts[usual] || counts[len(r.Cells)] == counts[usual] && len(r.Cells) > usual {
			usual = len(r.Cells)
		}
	}
	return usual
}

// findHeader returns the fullest early row that has no number or date, unless records come before it.
func findHeader(rows []format.SampleRow) int {
	const within = 100
	best, fullest := -1, 0
	for i, r := range rows[:min(len(rows), within)] {
		n := filled(r.Cells)
		// A block of titles may have headings of its own, and a blank line below it.
		isAfterTitles := best >= 0 && n == filled(rows[best].Cells) && i < best+5 && r.Line > rows[i-1].Line+1 && i+1 < len(rows) && slices.ContainsFunc(rows[i+1].Cells, isValue)
		if fullest = max(fullest, n); !slices.ContainsFunc(r.Cells, isValue) && (best < 0 || n > filled(rows[best].Cells) || isAfterTitles) {
			best = i
		}
	}
	if best < 0 || 2*filled(rows[best].Cells) <= fullest {
		return -1
	}
	alike := 0
	for _, r := range rows[:best] {
		if filled(r.Cells) == filled(rows[best].Cells) {
			alike++
		}
	}
	if alike > 1 && rows[best].Line == rows[best-1].Line+1 {
		return -1
	}
	return best
}

// footerRows counts the last rows that are not like the others: one of their usual cells is empty, or is no longer a value.
func footerRows(rows []format.SampleRow) (n int) {
	const longest = 5
	for tail := 1; tail <= min(longest, len(rows)-1); tail++ {
		body, last := rows[:len(rows)-tail], rows[len(rows)-tail:]
		if !slices.ContainsFunc(last, func(r format.SampleRow) bool { return !isUnlike(r.Cells, body) }) {
			n = tail
		}
	}
	return n
}

var footerWord = regexp.MustCompile(`(?i)^\W*(sub|grand |closing |opening )?(totals?|totaal|totale|sum|summe|balance|sold[eo]|saldo|count|trailer|end)\b|[合总總小][计計]|^#|^-{3}`)

func isUnlike(cells []string, body []format.SampleRow) bool {
	emptied, changed := 0, 0
	for c := range usualWidth(body) {
		text, isAlways, isAlwaysValue := "", true, true
		if c < len(cells) {
			text = cells[c]
		}
		for _, r := range body[max(0, len(body)-200):] {
			isAlways = isAlways && c < len(r.Cells) && r.Cells[c] != ""
			isAlwaysValue = isAlways && isAlwaysValue && isValue(r.Cells[c])
		}
		if isAlways && text == "" {
			emptied++
		} else if isAlwaysValue && !isValue(text) {
			changed++
		}
	}
	// One odd cell may be a bad record, which must not be passed over.
	return derived.IsTotalWord(cmp.Or(cells...)) || emptied+changed > 2 || emptied+changed > 0 && footerWord.MatchString(cmp.Or(cells...)) || filled(cells) == 1 && emptied > 1
}
