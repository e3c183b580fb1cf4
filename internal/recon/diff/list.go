package diff

import (
	"bufio"
	"io"

	"github.com/tieout/tieout/internal/recon/result"
)

// list is a CSV file of changes. A nil one takes rows and does nothing.
type list struct {
	out *bufio.Writer
	row []byte
}

func newList(w io.Writer, header ...string) *list {
	if w == nil {
		return nil
	}
	l := &list{out: bufio.NewWriter(w)}
	l.text(header...).end()
	return l
}

func (l *list) text(cells ...string) *list {
	for i := 0; l != nil && i < len(cells); i++ {
		l.row = append(result.AppendText(l.row, cells[i]), ',')
	}
	return l
}

func (l *list) number(a *amount) *list {
	if a != nil {
		l.row = append(l.row, a.String()...)
	}
	return l.text("")
}

func (l *list) end() {
	if l != nil {
		l.row[len(l.row)-1] = '\n'
		l.out.Write(l.row)
		l.row = l.row[:0]
	}
}

func (l *list) close() error {
	if l == nil {
		return nil
	}
	return l.out.Flush()
}

func (c *comparison) newMatchList() *list {
	header := []string{"change"}
	for _, prefix := range []string{"old_", "new_"} {
		header = append(header, prefix+"pass", prefix+c.report.Left, prefix+c.report.Right)
		for _, heading := range []string{"left_amount", "left_currency", "right_amount", "right_currency", "difference"} {
			header = append(header, prefix+heading)
		}
	}
	return newList(c.options.MatchesCSV, header...)
}

func (l *list) change(kind Kind, pair [2]*match, worths [2][2]worth) {
	if l == nil {
		return
	}
	l.text(string(kind))
	for version, m := range pair {
		if m == nil {
			m = new(match)
		}
		l.text(m.pass, m.cells[0], m.cells[1])
		for _, w := range worths[version] {
			l.number(w.amount).text(w.currency)
		}
		l.number(parseAmount(m.difference))
	}
	l.end()
}
