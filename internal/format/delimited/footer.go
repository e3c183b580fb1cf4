package delimited

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/heading"
)

// holdFooter takes the last rows off a run that ends at rest, and carries them
// to the next block, so that none is read as a record before enough have
// followed it. What is still carried at the end of the file is the footer.
func (s *scanner) holdFooter(rest, to int, last bool) {
	t, r := s.table, &s.table.relay
	var held []string // from the last back
	from := rest
	for found := 0; found < t.footerRows && s.records > 0; s.records-- {
		end := from - 1
		if from = s.at; s.records > 1 {
			from = s.lastEnd(end) + 1
		}
		record := s.text(from, end)
		if s.isBlank(record) {
			record = strings.Repeat(string(s.lineEnd), s.linesIn(from, end))
		} else {
			found++
		}
		held = append(held, record)
	}
	r.line += int64(s.linesIn(s.at, from))
	r.carry = r.carry[:0]
	for _, record := range slices.Backward(held) {
		r.carry = append(append(r.carry, record...), s.lineEnd)
		if !last {
			continue
		}
		if !s.isBlank(record) {
			t.footer = append(t.footer, t.header.footerRow(r.line, record))
		}
		r.line += 1 + int64(strings.Count(record, string(s.lineEnd)))
	}
	if len(r.carry) > maxRecord {
		t.fail(&fault.Error{
			Place:   fault.Place{File: t.name, Line: r.line},
			Problem: fmt.Sprintf("the rows that may be the footer are longer than the limit of %d MiB", maxRecord>>20),
			Mend:    "check skip_footer: on this side",
		})
	}
	r.carry = append(r.carry, s.data[rest:to]...)
}

func (h *header) footerRow(line int64, record string) format.FooterRow {
	record = strings.Clone(strings.TrimRight(record, "\r"))
	return format.FooterRow{Line: line, Text: record, Cells: h.cells(record), Cell: func(column string) string {
		at := heading.Locate(fault.Place{}, h.headings, []format.Field{{Column: column}}).Cells[0]
		if at < 0 {
			at = grid.Counted(column)
		}
		if cells, _ := h.split(nil, record); at >= 0 && at < len(cells) {
			return h.content(cells[at], nil)
		}
		return ""
	}}
}
