package breaks

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/result"
)

const exportBuffer = 64 << 10

// WriteLines writes a listing as JSON Lines, in bounded memory.
func WriteLines(ctx context.Context, s books.Session, l Listing, to io.Writer) error {
	w := bufio.NewWriterSize(to, exportBuffer)
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	if err := Each(ctx, s, l, func(item *Item) error { return lines.Encode(item) }); err != nil {
		return err
	}
	return w.Flush()
}

var exportHeadings = []string{"id", "version", "plan", "partition", "live", "side", "date", "lines", "state", "pending", "age", "due", "ended_on",
	"reason", "detail", "key", "amount", "currency", "assignee", "flag"}

// WriteCSV writes a listing with a column for each field in the workspace, or in the filter's plan. No cell is one that a spreadsheet runs.
func WriteCSV(ctx context.Context, s books.Session, l Listing, to io.Writer) error {
	return l.read(ctx, s, func(q *query) error {
		fields, err := q.fieldNames()
		if err != nil {
			return err
		}
		w, cells := bufio.NewWriterSize(to, exportBuffer), slices.Clone(exportHeadings)
		line := []byte("\uFEFF") // by which Excel knows UTF-8
		flush := func() error {
			for _, cell := range cells {
				if isMinus(cell) && isNumber(cell) {
					line = append(append(line, cell...), ',')
				} else {
					line = append(result.AppendText(line, cell), ',')
				}
			}
			line[len(line)-1] = '\n'
			_, err := w.Write(line)
			line = line[:0]
			return err
		}
		for _, name := range fields {
			cells = append(cells, "field."+name)
		}
		if err := flush(); err != nil {
			return err
		}
		err = q.each(l.Limit, func(i *Item) error {
			cells = append(cells[:0], i.ID, strconv.FormatInt(i.Version, 10), i.Plan, i.Partition, strconv.FormatBool(i.Live), i.Side, i.Date, i.Lines, string(i.State),
				strconv.FormatBool(i.Pending), strconv.Itoa(i.Age), i.Due, i.EndedOn, i.Reason, i.Detail, i.Key, *cmp.Or(i.Amount, new("")), i.Currency, i.Assignee, i.Flag)
			cells = append(cells, make([]string, len(fields))...)
			for _, f := range i.Fields {
				if at, known := slices.BinarySearch(fields, f.Name); known && f.Value != nil {
					cells[len(exportHeadings)+at] = *f.Value
				}
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return w.Flush()
	})
}

func isNumber(text string) bool {
	_, fraction, _ := strings.Cut(text, ".")
	_, err := column.ParseNumber(text, len(fraction))
	return err == nil
}

// fieldNames returns, in order, those of every side that the filter's breaks can be of.
func (q *query) fieldNames() (names []string, err error) {
	var sides []string // none stands for all
	if q.Side != "" {
		sides = []string{q.Side}
	} else if len(q.chosen) > 0 && !slices.ContainsFunc(q.chosen, func(s *books.Series) bool { return s.Live }) {
		within := ` FROM runs WHERE series IN ` + idsOf(q.chosen)
		sides, err = values[string](q.tx, sql(`SELECT left_side`+within+` UNION SELECT right_side`+within))
	}
	for _, shape := range q.shapes {
		for _, f := range shape.Fields {
			if sides == nil || slices.Contains(sides, shape.Side) {
				names = append(names, f.Name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}
