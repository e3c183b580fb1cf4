package gate

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/watch/record"
)

// Verdict is the gate's answer in a word.
type Verdict string

// The verdicts.
const (
	Clean   Verdict = "clean"
	Broken  Verdict = "broken"
	Unknown Verdict = "unknown"
)

// Answer is the gate's.
type Answer struct {
	Verdict Verdict `json:"verdict"`
	Watch   string  `json:"watch"`
	// Through is the moment asked about, or zero if no marker gave one. Extended is a later one that a replay made it wait for.
	Through  time.Time `json:"through,omitzero"`
	Extended time.Time `json:"extended_to,omitzero"`
	// Since and Checked are the span that the watch's present jobs have checked, and the books have.
	Since   time.Time `json:"since,omitzero"`
	Checked time.Time `json:"checked,omitzero"`
	record.Standing
	// Reasons are the doubts. A broken answer may have some too, and then there may be more to find.
	Reasons []Reason    `json:"reasons"`
	Jobs    record.Jobs `json:"jobs"`

	reach   int64 // Extended, or else Through
	settled bool  // waiting would not change it
}

// Reason is one cause for doubt.
type Reason struct {
	Cause Cause `json:"cause"`
	// Subject is the table or the part that it is about, if any.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail"`
}

// Cause is a sort of reason.
type Cause string

// The causes.
const (
	CauseNotRunning Cause = "not_running"
	CauseTrouble    Cause = "trouble"
	CauseMarker     Cause = "marker"
	CauseTable      Cause = "table"
	CauseWindow     Cause = "window"
	CauseBacklog    Cause = "backlog"
	CauseRecording  Cause = "recording"
	CauseBooks      Cause = "books"
	CauseOtherJobs  Cause = "other_jobs"
	CauseUnseen     Cause = "unseen"
	CauseQuarantine Cause = "quarantine"
	CauseError      Cause = "error"
)

func (a *Answer) add(cause Cause, subject, format string, args ...any) {
	a.Reasons = append(a.Reasons, Reason{cause, subject, fmt.Sprintf(format, args...)})
}

// conclude is the one place that says clean.
func (a *Answer) conclude() {
	if a.Quarantined > 0 {
		a.add(CauseQuarantine, "", "%s in quarantine; see tieout quarantine list FILE", report.Counted(a.Quarantined, "entry is", "entries are"))
	}
	switch {
	case a.Breaks+a.Violations > 0:
		a.Verdict = Broken
	case a.settled && len(a.Reasons) == 0:
		a.Verdict = Clean
	}
}

func spell(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// WriteText starts with the verdict.
func (a *Answer) WriteText(w io.Writer) error {
	var t figures.Text
	through := "now"
	if !a.Through.IsZero() {
		through = spell(a.Through)
	}
	switch a.Verdict {
	case Clean:
		t.Line("clean: %s is checked through %s, and nothing is open", a.Watch, through)
	case Broken:
		var counts []string
		for i, n := range []int64{a.Breaks, a.Violations} {
			if noun := "open " + [...]string{"break", "violation"}[i]; n > 0 {
				counts = append(counts, report.Counted(n, noun, noun+"s"))
			}
		}
		t.Line("broken: %s has %s through %s", a.Watch, strings.Join(counts, " and "), through)
	default:
		t.Line("unknown: %s cannot be vouched for through %s", a.Watch, through)
	}
	if !a.Extended.IsZero() {
		t.Line("  That takes in all up to %s, when a message of that time was replayed.", spell(a.Extended))
	}
	for _, r := range a.Reasons {
		t.Line("  %s", r.Detail)
	}
	var rows [][]string
	for _, f := range a.Findings {
		rows = append(rows, []string{f.ID, f.When(), string(f.Kind), f.Subject, f.Key, figures.Money(f.Amount, f.Currency), f.Reason, fault.Shorten(f.Detail, 100)})
	}
	t.Table([]string{"ID", "Time", "Kind", "Subject", "Key", ">Amount", "Reason", "Detail"}, rows)
	if more := a.Breaks + a.Violations + a.Quarantined - int64(len(rows)); more > 0 {
		t.Line("and %s more; see tieout breaks list --live", figures.Count(more))
	}
	_, err := io.WriteString(w, t.String())
	return err
}
