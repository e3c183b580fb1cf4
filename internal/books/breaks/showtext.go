package breaks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText tells the story.
func (s *Story) WriteText(w io.Writer) error {
	return write(w, func(t *figures.Text) {
		state := s.status()
		if s.Pending {
			state += ", due on " + s.Due
		}
		if s.State == books.WrittenOff && s.Request == 0 {
			state += ", by a rule of the plan"
		}
		t.Line("Break %s@%d", s.ID, s.Version)
		var moment, finding, ending string
		if s.Found != nil {
			moment, finding, ending = s.Time.Format(time.RFC3339Nano), s.Finding, s.Ending
		}
		for _, fact := range [][2]string{
			{"State", state}, {"Flag", s.Flag}, {"Plan", s.series()}, {"Side", s.Side},
			{"Date", fmt.Sprintf("%s, open for %s", s.Date, report.Counted(int64(s.Age), "day", "days"))},
			{"Lines", report.Brief(s.Lines)}, {"Amount", s.money()}, {"Reason", s.Reason}, {"Detail", s.Detail}, {"Key", s.Key}, {"Assignee", s.Assignee},
			{"Time", moment}, {"Finding", finding}, {"Ended", ending},
		} {
			if fact[1] != "" {
				t.Line("  %-9s %s", fact[0], fact[1])
			}
		}
		var fields, history [][]string
		for _, f := range s.Fields {
			fields = append(fields, []string{"  " + f.Name, *cmp.Or(f.Value, new(""))})
		}
		t.Table([]string{"Fields", ""}, fields)
		if s.Found != nil {
			WriteEvidence(t, s.Evidence)
		}
		for _, e := range s.History {
			history = append(history, []string{"  " + e.At, e.Actor, e.deed()})
		}
		t.Table([]string{"History", "", ""}, history)
		tabulateRequests(t, s.Requests)
		s.writeOthers(t)
	})
}

// unescaper undoes what JSON does for the sake of HTML, since conditions are full of these.
var unescaper = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// WriteEvidence lays out a finding's, if it has any.
func WriteEvidence(t *figures.Text, evidence json.RawMessage) {
	var laid bytes.Buffer
	if json.Indent(&laid, evidence, "", "  ") != nil {
		return
	}
	t.Line("")
	t.Line("Evidence")
	for line := range strings.SplitSeq(unescaper.Replace(laid.String()), "\n") {
		t.Line("  %s", line)
	}
}

func (s *Story) writeOthers(t *figures.Text) {
	const most = 20
	if m := s.Match; m != nil {
		t.Line("")
		switch {
		case m.Request != 0:
			t.Line("Matched on %s by request %d:", m.On, m.Request)
		case len(m.Rows) == 0:
			t.Line("Matched on %s, with rows that are past retention.", m.On)
		default:
			t.Line("Matched on %s by the pass %s:", m.On, m.Pass)
		}
		tabulate(t, m.Rows, most)
	}
	if len(s.SameKey) > 0 {
		t.Line("")
		t.Line("Open or written off, with the same key:")
		tabulate(t, s.SameKey, most)
	}
}

func (e Event) deed() string {
	text := strings.ToLower(deeds[e.Action][0])
	text = strings.TrimSuffix(strings.TrimSuffix(text, " for"), " on")
	switch {
	case e.Assignee != nil:
		text += " to " + cmp.Or(*e.Assignee, "nobody")
	case e.Flag != "":
		text += " (" + e.Flag + ")"
	case e.Action == actReport && e.State != "":
		text += " as " + spoken(e.State)
	}
	if e.Note != "" {
		text += ": " + e.Note
	}
	return text
}
