package task

import (
	"regexp"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
)

// Other tools' placeholders, which would be taken as they stand, and leave a task waiting for a file that never comes.
// A plan has taken one pair of braces off its paths.
var (
	jinjaValue = regexp.MustCompile(`\{(\{\s*|\s+)(ds|ts|date|partition|\w+_(ds|date|nodash)|data_interval_\w+|(params|macros|var|dag_run)\.\w+)\b[^{}]*\}\}?`)
	shellValue = regexp.MustCompile(`\$\{[^{}]+\}|\$\(date\b[^)]*\)|(?i:\$(ds|date|bizdate|partition))\b`)
)

// HasForeignValue reports one. A shell's is let be among other words, which may be a script or a price.
func (s *Source) HasForeignValue(at fault.Place, text string) bool {
	found := jinjaValue.FindString(text)
	if found == "" && len(strings.Fields(shellValue.ReplaceAllString(text, "x"))) == 1 {
		found = shellValue.FindString(text)
	}
	if found != "" {
		s.Report(&fault.Error{Place: at, Problem: fault.Quote(found) + " is not a placeholder here", Mend: "write {date} for 2026-11-30, {date:%Y%m%d} for 20261130, {partition}, or a parameter as {name}"})
	}
	return found != ""
}

// TimeOfDay reads 06:00, 6:00:00, 6am or 6:30 PM.
func TimeOfDay(text string) (time.Time, bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if at, err := time.Parse(layout, text); err == nil && at.Second() == 0 {
			return at, true
		}
	}
	return time.Time{}, false
}
