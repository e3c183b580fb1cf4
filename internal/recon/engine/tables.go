package engine

import (
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// table is one CSV file of the result.
type table struct {
	name   string
	header []string
	set    *exchange.Ordered
	// write adds the rows of partition p to the worker's part.
	write func(w *worker, p int, sorted *exchange.Sorted)
}

// writeTables writes the tables in an order in which each has been fed by those before.
func (r *run) writeTables() error {
	r.clock.begin("writing", 1)
	left, right := r.sides[plan.Left], r.sides[plan.Right]
	differences := r.newOrdered(left, "differences")
	if r.options.Workbook {
		r.forWorkbook = r.newExport("workbook", differences)
	}
	if r.plan.WriteBack != nil {
		r.forDatabase = r.newExport("table", nil)
	}
	var matched [2]*exchange.Ordered
	if r.options.Matched {
		matched = [2]*exchange.Ordered{r.newOrdered(left, "matched"), r.newOrdered(right, "matched")}
	}
	tables := []table{r.matchesTable(matched)}
	for _, s := range r.sides {
		tables = append(tables, s.breaksTable(differences), s.droppedTable())
		if s.MaxRejects > 0 {
			tables = append(tables, s.rejectsTable())
		}
		if r.options.Matched {
			tables = append(tables, s.matchedTable(matched[s.Index]))
		}
	}
	tables = append(tables, table{
		"differences.csv", []string{left.Name, right.Name, "condition", "left_value", "right_value"}, differences,
		(*worker).writeDifferences,
	})
	if r.suggestions != nil {
		tables = append(tables, r.suggestionsTable())
	}
	for _, t := range tables {
		file, err := r.folder.NewTable(t.name, t.header, r.store.Fail)
		if err != nil {
			return err
		}
		err = r.eachPartition(t.set.Partitions(), 0.4, func(w *worker, p int) {
			w.part.Start(file, p)
			defer w.part.Close()
			t.write(w, p, t.set.Sort(p, &w.readers[0], w.sorters[0]))
		})
		if err != nil {
			return err
		}
		file.Finish()
	}
	return nil
}

func (s *side) header(first ...string) []string {
	for _, f := range s.Fields {
		first = append(first, f.Name)
	}
	return first
}

func uncounted(int64) {}

func (w *worker) comma() { w.part.Bytes = append(w.part.Bytes, ',') }

// textCell adds a cell after the first of a row.
func (w *worker) textCell(text string) {
	w.part.Bytes = result.AppendText(append(w.part.Bytes, ','), text)
}

func (w *worker) linesCell(s *side, order int64, others string, seen func(int64)) {
	s.names.WriteCell(&w.part, &w.lister, order, others, seen)
}

func (s *side) droppedTable() table {
	return table{"dropped-" + s.Name + ".csv", []string{"lines", "rule"}, s.dropped, func(w *worker, _ int, sorted *exchange.Sorted) {
		figures := &w.sheet.Sides[s.Index]
		seen := figures.Dropped.Add
		for i := range sorted.Len() {
			order, in := sorted.At(i).Position().Order, wire.Reader(sorted.Body(i))
			dropper := in.Int()
			figures.Drops[dropper].N += row.Count(string(in))
			w.linesCell(s, order, string(in), seen)
			w.textCell(s.program.Droppers[dropper].Text)
			w.part.EndRow()
		}
	}}
}

func (s *side) rejectsTable() table {
	header := []string{"lines", "column", "value", "problem", "record"}
	return table{"rejects-" + s.Name + ".csv", header, s.rejections.records, func(w *worker, _ int, sorted *exchange.Sorted) {
		for i := range sorted.Len() {
			order, bad := sorted.At(i).Position().Order, parseRejection(sorted.Body(i))
			w.linesCell(s, order, bad.others, w.sheet.Sides[s.Index].Rejected.Add)
			for _, text := range [...]string{bad.heading, bad.value, bad.problem, bad.text} {
				w.textCell(text)
			}
			w.part.EndRow()
		}
	}}
}

func (w *worker) writeDifferences(_ int, sorted *exchange.Sorted) {
	var last exchange.Position
	for i := range sorted.Len() {
		at := sorted.At(i).Position()
		if at.Order == last.Order && at.Second == last.Second {
			continue // each row named the other
		}
		last = at
		in := wire.Reader(sorted.Body(i))
		if w.forWorkbook != nil {
			w.forWorkbook.differences.Add(w.id, at, wire.Bytes(string(in)))
		}
		left, right := in.Text(), in.Text()
		for d := range match.Comparison(in).Differences(w.plan) {
			w.linesCell(w.sides[plan.Left], at.Order, left, uncounted)
			w.comma()
			w.linesCell(w.sides[plan.Right], at.Second, right, uncounted)
			w.textCell(d.Condition.Text)
			for _, v := range d.Values {
				if v.Kind == match.Text {
					w.textCell(v.Text)
				} else {
					w.part.Bytes = append(append(w.part.Bytes, ','), v.Text...)
				}
			}
			w.part.EndRow()
		}
	}
}
