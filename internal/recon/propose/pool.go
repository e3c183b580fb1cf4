package propose

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
	"github.com/tieout/tieout/summary"
)

// pool is the rows that a further pass could use, in a file for each side.
type pool struct {
	turn   int // 0 or 1, in the names of its files
	paths  [2]string
	counts [2]int64                    // of breaks: optional rows are none
	totals [2]map[string]*column.Total // of those, by currency
	sample *sample
}

func (p *pool) breaks() int64 { return p.counts[plan.Left] + p.counts[plan.Right] }

// less returns the breaks that are in p and not in what is left of it.
func (p *pool) less(left *pool, sides [2]*plan.Side) map[string]summary.CauseSide {
	cleared := map[string]summary.CauseSide{}
	for i, s := range sides {
		side := summary.CauseSide{Breaks: p.counts[i] - left.counts[i]}
		amounts := map[string]string{}
		for currency, total := range p.totals[i] {
			before, _ := total.Value()
			after, _ := cmp.Or(left.totals[i][currency], new(column.Total)).Value()
			if before != after || len(p.totals[i]) == 1 {
				amounts[currency] = string(column.AppendNumber(nil, before.Sub(after), int(s.Amount.Type.Scale)))
				side.Amount = new(amounts[currency])
			}
		}
		if len(amounts) > 1 {
			side.Amount = nil
		}
		if s.Currency != nil {
			side.ByCurrency = amounts
		}
		if side.Breaks > 0 {
			cleared[s.Name] = side
		}
	}
	return cleared
}

// fill makes a pool of about so many rows. Its files are not those of the current one.
func (a *adviser) fill(rows [2]int64, add func(side int, w *poolWriter) error) (*pool, error) {
	p := new(pool)
	if a.pool != nil {
		p.turn = 1 - a.pool.turn
	}
	var sampled [2][][]string
	for i, s := range a.result.Plan.Sides {
		path, err := filepath.Abs(filepath.Join(a.scratch, fmt.Sprintf("rows-%d-%d.csv", i, p.turn)))
		if err != nil {
			return nil, err
		}
		file, err := os.Create(path)
		if err != nil {
			return nil, err
		}
		w := &poolWriter{outline: a.outline, side: s, out: bufio.NewWriter(file), totals: map[string]*column.Total{}, lots: math.MaxUint64}
		if rows[i] > sampleRows {
			w.lots = math.MaxUint64 / uint64(max(rows[0], rows[1])) * (sampleRows / 4)
		}
		w.out.WriteString(heading(-1))
		for _, slot := range w.slots[i] {
			w.out.WriteString("," + heading(slot))
		}
		w.out.WriteByte('\n')
		if err := errors.Join(add(i, w), w.flush(), w.out.Flush(), file.Close()); err != nil {
			return nil, err
		}
		p.paths[i], p.counts[i], p.totals[i], sampled[i] = path, w.breaks, w.totals, w.sampled
	}
	p.sample = newSample(a.outline, sampled)
	return p, nil
}

func heading(slot int) string { return fmt.Sprint("c", slot+1) }

// poolWriter writes one side of a pool, and meanwhile adds it up and samples it.
type poolWriter struct {
	*outline
	side    *plan.Side
	out     *bufio.Writer
	breaks  int64
	totals  map[string]*column.Total
	lots    uint64 // a row is sampled if the hash of its amount or its reference is at most this
	sampled [][]string

	rows       [][]string // by slot, as results spell them
	isOptional []bool
	batch      column.Batch
	eval       expr.Evaluator
	line       []byte
}

// addBreaks adds the rows of a result's breaks file for which wanted is true.
func (w *poolWriter) addBreaks(dir string, wanted func(cells []string) bool) error {
	const ownColumns = 4
	listed := result.OpenListed(dir, "breaks-"+w.side.Name+".csv", ownColumns)
	columns := map[string]int{}
	for i := ownColumns; i < len(listed.Header); i++ {
		columns[result.Unguarded(listed.Header[i])] = i
	}
	var places []int
	for _, slot := range w.slots[w.side.Index] {
		if places = append(places, columns[w.side.Fields[slot].Name]); places[len(places)-1] == 0 && listed.Err == nil {
			listed.Refuse("this file lacks the field " + w.side.Fields[slot].Name)
		}
	}
	for flag := columns[w.optional]; listed.Cells != nil; listed.Next() {
		if !wanted(listed.Cells) {
			continue
		}
		cells := make([]string, len(w.side.Fields))
		for i, slot := range w.slots[w.side.Index] {
			cells[slot] = result.Unguarded(listed.Cells[places[i]])
		}
		if err := w.add(cells, flag > 0 && listed.Cells[flag] == "1"); err != nil {
			listed.Refuse("this file is not as a run wrote it: " + err.Error())
		}
	}
	return listed.Close()
}

func (w *poolWriter) add(cells []string, optional bool) error {
	if w.line = append(w.line[:0], '0'); optional {
		w.line[0] = '1'
	}
	for _, slot := range w.slots[w.side.Index] {
		if w.line = append(w.line, ','); w.side.Fields[slot].Type.Kind == column.Text && cells[slot] != "" {
			w.line = result.AppendText(w.line, "<"+cells[slot]+">") // so that the reader trims nothing
		} else {
			w.line = append(w.line, cells[slot]...)
		}
	}
	w.out.Write(append(w.line, '\n'))
	if w.rows, w.isOptional = append(w.rows, cells), append(w.isOptional, optional); len(w.rows) < wire.WindowRecords {
		return nil
	}
	return w.flush()
}

func (w *poolWriter) flush() error {
	side := w.side.Index
	if err := w.parse(&w.batch, side, w.rows); err != nil {
		return err
	}
	all := column.AllRows(nil, len(w.rows))
	values := func(e *expr.Expr) *column.Vector {
		if e == nil {
			return nil
		}
		return w.eval.Eval(e, replay.Both(&w.batch), all)
	}
	amounts, currencies, compared, references := values(w.side.Amount), values(w.side.Currency), values(w.scaled[side]), values(w.reference[side])
	for i, cells := range w.rows {
		if !w.isOptional[i] {
			w.count(amounts, currencies, i)
		}
		// Both sides draw the same amounts and references, so that a pair stays together.
		drawn := w.lots == math.MaxUint64 || compared != nil && row.Mix(compared.Number(i).Abs().Lo) <= w.lots ||
			references != nil && row.HashKey(withoutPrefix(textAt(references, i))) <= w.lots
		if drawn && len(w.sampled) < sampleRows {
			w.sampled = append(w.sampled, cells)
		}
	}
	w.rows, w.isOptional = w.rows[:0], w.isOptional[:0]
	w.eval.Reset()
	return nil
}

func (w *poolWriter) count(amounts, currencies *column.Vector, i int) {
	if w.breaks++; amounts == nil {
		return
	}
	currency := textAt(currencies, i)
	if w.totals[currency] == nil {
		w.totals[strings.Clone(currency)] = new(column.Total)
	}
	w.totals[currency].Add(amounts.Number(i))
}

// textAt spells a value of a vector that may be nil.
func textAt(v *column.Vector, i int) string {
	switch {
	case v == nil || v.IsNull(i):
		return ""
	case v.Type.Kind == column.Text:
		return v.Texts[i]
	}
	return string(v.Append(nil, i))
}
