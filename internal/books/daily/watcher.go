package daily

import (
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/ruling"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// watcher takes down what one of the engine's workers finds.
type watcher struct {
	*matching
	figures      books.Figures
	namers       [2]*kept.Namer
	rowEncoder   kept.RowsEncoder
	matchEncoder kept.MatchEncoder
	match        kept.Match
	judge        ruling.Judge
	record, text []byte
}

func (m *matching) newWatcher() engine.Watcher {
	w := &watcher{matching: m, matchEncoder: kept.MatchEncoder{File: m.matches}}
	for side, shape := range m.shapes {
		w.namers[side] = kept.NewNamer(m.run.Series, m.run.Date, shape)
	}
	m.watchers = append(m.watchers, w)
	return w
}

// carriedAt returns the carried row of an order that is 0 or less.
func (w *watcher) carriedAt(side int, order int64) *carriedRow {
	rows := w.carried[side].rows
	return &rows[int64(len(rows))-1+order]
}

func (w *watcher) Hold(side int, cleaned *row.Cleaned, live []int32) (held []int32) {
	if len(w.held) == 0 {
		return nil
	}
	rows := &kept.Rows{Shape: w.shapes[side], Cleaned: *cleaned}
	for _, i := range live {
		if w.text = w.namers[side].AppendID(w.text[:0], rows, int(i)); w.held[string(w.text)] {
			held = append(held, i)
		}
	}
	return held
}

func (w *watcher) Keep(side int, cleaned *row.Cleaned, live []int32, packed [][]byte) error {
	w.figures.Rows[side] += int64(len(live))
	w.figures.Places[side] = max(w.figures.Places[side], cleaned.Order.Ints[live[len(live)-1]])
	return w.rowEncoder.Write(w.rows[side], &kept.Rows{Shape: w.shapes[side], Cleaned: *cleaned}, live, packed)
}

func (w *watcher) Matched(pass int, orders [2][]int64) error {
	m := &w.match
	for side, orders := range orders {
		m.Carried[side] = m.Carried[side][:0]
		for ; len(orders) > 0 && orders[0] <= 0; orders = orders[1:] {
			c := w.carriedAt(side, orders[0])
			c.fate, m.Carried[side] = isMatched, append(m.Carried[side], column.String(c.id[:]))
		}
		m.Own[side] = orders
	}
	m.Pass = pass
	w.figures.Matches++
	return w.matchEncoder.Write(m)
}

func (w *watcher) Unmatched(side int, u *engine.Unmatched) error {
	rows := &kept.Rows{Shape: w.shapes[side], Cleaned: u.Cleaned}
	if err := w.applyRules(side, u); err != nil {
		return err
	}
	for i, order := range rows.Order.Ints {
		writeOff, assignee := w.judge.Verdict(i)
		reason, detail, key := u.Reasons[i], books.Storable(u.Details[i]), books.Storable(u.Keys[i])
		to := &w.own
		if order > 0 {
			w.figures.Breaks[side]++
			w.record = w.appendOwn(w.record[:0], side, rows, i, writeOff)
		} else {
			c := w.carriedAt(side, order)
			if c.fate = isOpen; writeOff && !c.reopened {
				c.fate = isWrittenOff
			}
			if c.assignee == byPerson || c.assignee == hashOf(assignee) {
				assignee = ""
			}
			if assignee == "" && c.said == hashOf(reason, detail, key) {
				continue
			}
			to, w.record = &w.news, wire.AppendText(w.record[:0], column.String(c.id[:]))
		}
		for _, text := range [...]string{reason, detail, key, assignee} {
			w.record = wire.AppendText(w.record, text)
		}
		w.mu.Lock()
		err := to.add(w.record)
		if w.mu.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) appendOwn(record []byte, side int, rows *kept.Rows, i int, writeOff bool) []byte {
	add := func(text []byte) { w.text, record = text[:0], wire.AppendText(record, column.String(text)) }
	add(w.namers[side].AppendID(w.text[:0], rows, i))
	add(rows.Amount.Append(w.text, i))
	add(rows.Currency.Append(w.text, i))
	add(kept.AppendCells(w.text, rows.Fields.Cols, i))
	return wire.AppendBool(wire.AppendInt(wire.AppendInt(wire.AppendText(record, rows.Name(i)), side), rows.Order.Ints[i]), writeOff)
}

// readOwn reads a record of the spool own.
func readOwn(record string, b *books.Break) (side int, writeOff bool) {
	in := wire.Reader(record)
	b.ID, b.Amount, b.Currency, b.Cells, b.Lines = in.Text(), in.Text(), in.Text(), in.Text(), in.Text()
	side, b.Order, writeOff = int(in.Int()), in.Int(), in.Bool()
	readNews(in, b)
	return side, writeOff
}

func readNews(in wire.Reader, b *books.Break) {
	b.Reason, b.Detail, b.Key, b.Assignee = in.Text(), in.Text(), in.Text(), in.Text()
}
