package audit

import (
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText gives the verdict, and then the head for the reader to keep.
func (v *Verdict) WriteText(w io.Writer) error {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(report.Printable(fmt.Sprintf(format, args...)) + "\n") }
	if v.Verified {
		line("Verified: the log of the workspace %s is whole, and the books agree with it.", v.Workspace)
	} else {
		line("Not verified: %s in the workspace %s.", report.Counted(v.Problems, "problem", "problems"), v.Workspace)
	}
	for _, f := range v.Findings {
		if f.Entry != 0 {
			line("  entry %d: %s", f.Entry, f.Problem)
		} else {
			line("  %s", f.Problem)
		}
	}
	if more := v.Problems - int64(len(v.Findings)); more > 0 {
		line("  and %s", report.Counted(more, "more", "more"))
	}
	files := report.Counted(v.Files, "file", "files")
	if !v.FilesRead {
		files = "the lengths of " + files
	}
	line("Checked %s, %s, %s, %s, %s and %s.", report.Counted(v.Entries, "entry", "entries"), report.Counted(v.Runs, "run", "runs"),
		report.Counted(v.Breaks, "break", "breaks"), report.Counted(v.Requests, "approved request", "approved requests"),
		report.Counted(v.Settlements, "approved settlement", "approved settlements"), files)
	if v.Unproved > 0 {
		line("The state of %s rests on files that are gone, and could not be checked.", report.Counted(v.Unproved, "break", "breaks"))
	}
	if v.HeadEntry != 0 {
		line("The given head is that of entry %d.", v.HeadEntry)
	}
	if v.Head != "" {
		line("Head: %s", v.Head)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// WriteEntry gives an entry one line, without its detail.
func WriteEntry(w io.Writer, e *books.Entry) error {
	_, err := fmt.Fprintln(w, report.Printable(strings.TrimRight(fmt.Sprintf("%6d  %s  %-12s  %-12s  %s", e.Seq, e.At, e.Actor, e.Action, e.Subject), " ")))
	return err
}
