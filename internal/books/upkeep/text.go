package upkeep

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/recon/report"
)

func say(w io.Writer, lines ...string) error {
	var b strings.Builder
	for _, line := range lines {
		if line != "" {
			b.WriteString(report.Printable(line) + "\n")
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func files(n, bytes int64) string {
	return fmt.Sprintf("%s (%s)", report.Counted(n, "file", "files"), humanize.Bytes(uint64(bytes)))
}

// WriteText lists the settings and sizes.
func (i *Info) WriteText(w io.Writer) error {
	runs := report.Counted(i.Runs, "run", "runs") + " in " + report.Counted(i.Series, "series", "series")
	if i.PrunedRuns > 0 {
		runs += ", " + humanize.Comma(i.PrunedRuns) + " of them pruned"
	}
	log := report.Counted(i.LogEntries, "entry", "entries")
	if i.LogHead != "" {
		log += ", head " + i.LogHead
	}
	var problem string
	if i.FilesProblem != "" {
		problem = "Warning:    " + i.FilesProblem
	}
	return say(w,
		fmt.Sprintf("Books:      %s (%s, schema %d)", i.Books, i.Database, i.Schema),
		"Files:      "+i.Files,
		problem,
		"Workspace:  "+i.Workspace,
		"Retention:  "+i.Retention.String(),
		"Recorded:   "+runs,
		"Kept:       "+files(i.KeptFiles, i.KeptBytes),
		"Log:        "+log)
}

// WriteText says what was removed.
func (p *Pruned) WriteText(w io.Writer) error {
	dates := "Retention is forever, so no date was pruned."
	if p.Retention != 0 {
		dates = fmt.Sprintf("Pruned %s past the retention of %s.", report.Counted(p.Dates, "date", "dates"), p.Retention)
	}
	if p.Waiting > 0 {
		dates += fmt.Sprintf(" Kept %s until the next settlement is approved.", report.Counted(p.Waiting, "other", "others"))
	}
	var left string
	if p.InUse > 0 {
		left = fmt.Sprintf("Left %s for next time, since a run, a backup or a check is under way.", report.Counted(p.InUse, "file", "files"))
	}
	return say(w, dates, "Removed "+files(p.Files, p.Bytes)+" that nothing needs.", left)
}

func (c *Contents) counts() string {
	return fmt.Sprintf("%s, %s and %s", report.Counted(int64(len(c.Workspaces)), "workspace", "workspaces"),
		report.Counted(c.Rows, "row", "rows"), report.Counted(c.Files, "file", "files"))
}

// WriteText says what the backup holds.
func (b *BackedUp) WriteText(w io.Writer) error {
	return say(w, fmt.Sprintf("Backed up %s to %s (%s).", b.counts(), b.File, humanize.Bytes(uint64(b.Bytes))), "Checksum: "+b.Checksum)
}

// WriteText says what the books now hold.
func (r *Restored) WriteText(w io.Writer) error {
	lines := []string{fmt.Sprintf("Restored %s to %s, as they were at %s.", r.counts(), r.Books, r.At), "Checksum: " + r.Checksum, "Warning: " + r.Warning + "."}
	if len(r.Forgotten) > 0 {
		lines = append(lines, "These were approved, and are now forgotten:")
	}
	for _, a := range r.Forgotten {
		lines = append(lines, fmt.Sprintf("  settlement %d of %s through %s, to be paid on %s, in the workspace %s", a.ID, a.Name, a.Through, a.PayOn, a.Workspace))
	}
	return say(w, lines...)
}
