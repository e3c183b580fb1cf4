package quarantine

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/watch/record"
)

// WriteList writes so many entries as a table, and says if there are more.
func WriteList(w io.Writer, entries []record.Finding, most int) error {
	const mostDetail = 100
	var t figures.Text
	var rows [][]string
	for _, e := range entries[:min(most, len(entries))] {
		rows = append(rows, []string{e.ID, e.When(), e.State, e.Subject, e.Key, e.Reason, fault.Shorten(e.Detail, mostDetail)})
	}
	if t.Table([]string{"ID", "Time", "State", "Subject", "Key", "Reason", "Detail"}, rows); len(rows) == 0 {
		t.Line("Nothing is in quarantine.")
	}
	if slices.ContainsFunc(entries[:len(rows)], func(e record.Finding) bool { return fault.Shorten(e.Detail, mostDetail) != e.Detail }) {
		t.Line("tieout quarantine show has each whole detail, with its mend.")
	}
	if len(entries) > most {
		t.Line("There are more. Raise --limit, or see them all with --json.")
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// WriteEntry tells all that is known of one.
func WriteEntry(w io.Writer, e *record.Entry) error {
	const mostShown = 4000
	var t figures.Text
	t.Line("Entry %s", e.ID)
	asked := ""
	if e.Asked != "" {
		asked = strings.TrimSuffix(e.AskedBy+" asked to "+string(e.Asked)+" it: "+e.Note, ": ")
	}
	for _, fact := range [][2]string{{"State", e.State}, {"Subject", e.Subject}, {"Key", e.Key}, {"Time", e.When()}, {"Reason", e.Reason}, {"Detail", e.Detail}, {"Order", asked}} {
		if fact[1] != "" {
			t.Line("  %-8s %s", fact[0], fact[1])
		}
	}
	var fields [][]string
	for _, f := range e.Fields {
		fields = append(fields, []string{"  " + f.Name, *cmp.Or(f.Value, new(""))})
	}
	t.Table([]string{"Fields", ""}, fields)
	if breaks.WriteEvidence(&t, e.Evidence); len(e.Raw) > 0 {
		t.Line("")
		t.Line("Message, %s; --raw prints it as it is", report.Counted(int64(len(e.Raw)), "byte", "bytes"))
		for line := range strings.Lines(fault.Shorten(cmp.Or(e.Text, strconv.Quote(string(e.Raw[:min(len(e.Raw), mostShown)]))), mostShown)) {
			t.Line("  %s", strings.TrimSuffix(line, "\n"))
		}
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// WriteText counts the outcomes, and lists the first entries that are still held.
func (r *Report) WriteText(w io.Writer) error {
	const mostListed = 50
	var t figures.Text
	if len(r.Results) == 0 {
		t.Line("Nothing is in quarantine, so nothing was changed.")
	}
	for _, say := range []struct {
		outcome Outcome
		words   string
	}{
		{Passed, "passed"}, {Discarded, "discarded"}, {AlreadyEnded, "had ended already"}, {StillHeld, "still held, having failed again"},
		{Forgotten, "still held and not tried, since the job has gone or its state was dropped; have what still counts written again, and discard the rest"},
		{Waiting, "not answered yet; the order stands, and is carried out when the watch runs"}, {NotAsked, "not asked for before the wait ended; repeat the command"},
	} {
		if n := r.Count(say.outcome); n > 0 {
			t.Line("%s %s.", report.Counted(n, "entry", "entries"), say.words)
		}
	}
	if r.Full {
		t.Line("That is the most that one command takes, so there may be more.")
	}
	var rows [][]string
	for _, e := range r.Results {
		if len(rows) < mostListed && (e.Outcome == StillHeld || e.Outcome == Forgotten || e.Outcome == Waiting) {
			rows = append(rows, []string{e.ID, strings.ReplaceAll(string(e.Outcome), "_", " "), e.Subject, e.Key, e.Reason, e.Detail})
		}
	}
	t.Table([]string{"ID", "Outcome", "Subject", "Key", "Reason", "Detail"}, rows)
	_, err := io.WriteString(w, t.String())
	return err
}
