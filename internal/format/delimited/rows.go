package delimited

import (
	"io"
	"strings"

	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/stored"
)

// Rows reads records one after another, by the rules of a table. It serves the
// files that cannot be dealt out in blocks.
type Rows struct {
	Line  int64    // on which the record starts
	Text  string   // as it stands in the file
	Cells []string // what each says; the slice is reused
	Stray int      // the first cell that has text after its closing quote, or -1
	// Split, if set, gives the cells of a line that is written by other rules, or else nil.
	Split func(line string) []string

	lines     *stored.Lines
	separator string
	padding   string
	err       error
}

// NewRows starts below the first skip lines of some text.
func NewRows(text io.Reader, separator string, skip int64) *Rows {
	r := &Rows{lines: stored.NewLines(text), separator: separator, padding: strings.ReplaceAll(" \t", separator[:1], "")}
	for r.lines.Number < skip && r.lines.Scan() {
	}
	return r
}

// Next moves to the next record that is not blank, and reports whether there is one.
func (r *Rows) Next() bool {
	for r.err == nil && r.lines.Scan() {
		r.Line, r.Text = r.lines.Number, r.lines.Text()
		if r.split() && Named(r.Cells) > 0 {
			return true
		}
	}
	return false
}

// Named returns how many cells there are up to the last that is not empty.
func Named(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// LastLine returns the line on which the record ends.
func (r *Rows) LastLine() int64 { return r.lines.Number }

// IsEnded reports whether the record has a line end.
func (r *Rows) IsEnded() bool { return r.lines.Ended }

// Err returns what ended the reading, if not the end of the text.
func (r *Rows) Err() error {
	if err := r.lines.Err(); err != nil {
		return err
	}
	return r.err
}

func (r *Rows) split() bool {
	r.Cells, r.Stray = r.Cells[:0], -1
	if r.Split != nil {
		if cells := r.Split(r.Text); cells != nil {
			r.Cells = cells
			return true
		}
	}
	var whole *strings.Builder // the record, if it has several lines
	rest := r.Text
	for more := true; more; {
		var text string
		if after, isQuoted := strings.CutPrefix(strings.TrimLeft(rest, r.padding), `"`); isQuoted {
			if text, rest, whole = r.quoted(after, whole); r.err != nil {
				return false
			}
			var tail string
			if tail, rest, more = strings.Cut(rest, r.separator); cell.Trim(tail) != "" && r.Stray < 0 {
				r.Stray, text = len(r.Cells), `"`+text+`"`+tail
			}
		} else {
			text, rest, more = strings.Cut(rest, r.separator)
		}
		if len(r.Cells) <= maxColumns {
			r.Cells = append(r.Cells, cell.Unguard(cell.Trim(text)))
		}
	}
	if whole != nil {
		r.Text = whole.String()
	}
	return true
}

// quoted reads up to a closing quote, over as many lines as it takes.
func (r *Rows) quoted(rest string, whole *strings.Builder) (text, after string, _ *strings.Builder) {
	var b strings.Builder
	for {
		part, after, closed := strings.Cut(rest, `"`)
		switch isDoubled := strings.HasPrefix(after, `"`); {
		case closed && !isDoubled && b.Len() == 0:
			return part, after, whole
		case closed && !isDoubled:
			return b.String() + part, after, whole
		case closed:
			b.WriteString(part + `"`)
			rest = after[1:]
			continue
		}
		if whole == nil {
			whole = &strings.Builder{}
			whole.WriteString(r.Text)
		}
		if whole.Len() > maxRecord {
			r.err = oversized("", r.Line)
		} else if !r.lines.Scan() {
			r.err = unclosedQuote("", r.Line)
		}
		if r.err != nil {
			return "", "", whole
		}
		rest = r.lines.Text()
		b.WriteString(part + "\n")
		whole.WriteString("\n" + rest)
	}
}
