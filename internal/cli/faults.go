package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/internal/recon/report"
)

// faults returns the user's faults that make up an error, or nil if it is of
// another kind. It does not unwrap, since a wrapper's words would be lost.
func faults(err error) tieout.Errors {
	if list, ok := errors.AsType[tieout.Errors](err); ok && list.Error() == err.Error() {
		return list
	}
	if one, ok := errors.AsType[*tieout.Error](err); ok && one.Error() == err.Error() {
		return tieout.Errors{one}
	}
	return nil
}

func printError(w io.Writer, err error) {
	list := faults(err)
	for _, e := range list {
		printFault(w, e)
	}
	if len(list) == 0 {
		for line := range strings.SplitSeq("tieout: "+strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(w, report.Printable(strings.ReplaceAll(line, "\t", "  ")))
		}
	}
}

// printFault starts with the place if there is one, so that editors can jump to it.
func printFault(w io.Writer, e *tieout.Error) {
	if e.File == "" {
		fmt.Fprint(w, "tieout: ")
	}
	fmt.Fprintln(w, report.Printable(e.Error()))
}

func printPlanError(w io.Writer, path string, err error) {
	if list := faults(err); len(list) > 0 {
		printPlanFaults(w, path, list)
	} else {
		printError(w, err)
	}
}

func printWarnings(w io.Writer, path string, warnings tieout.Errors) {
	var marked tieout.Errors
	for _, e := range warnings {
		marked = append(marked, &tieout.Error{Place: e.Place, Problem: "warning: " + e.Problem, Mend: e.Mend})
	}
	printPlanFaults(w, path, marked)
}

// printPlanFaults shows a person the plan's line under each fault. A program
// gets one line for each.
func printPlanFaults(w io.Writer, path string, list tieout.Errors) {
	var lines []string
	columns, onTerminal := terminal(w)
	if onTerminal && len(list) > 0 {
		lines = planLines(path)
	}
	for _, e := range list {
		printFault(w, e)
		if e.File == path && e.Column > 0 && e.Line > 0 && e.Line <= int64(len(lines)) {
			fmt.Fprint(w, excerpt(lines[e.Line-1], e.Column, columns))
		}
	}
}

// planLines is empty if the plan cannot be read a second time, as from a pipe.
func planLines(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
}

// excerpt is a line with a caret under one character, cut to a terminal's width.
func excerpt(line string, column, width int) string {
	const indent, cut = "    ", "..."
	runes := []rune(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", " "))
	at := min(column-1, len(runes))
	before, after := strings.TrimLeft(report.Printable(string(runes[:at])), " "), report.Printable(string(runes[at:]))
	room := max(width-len(indent)-1, 20)
	if excess := runewidth.StringWidth(before) - room*2/3; excess > 0 {
		before = runewidth.TruncateLeft(before, excess+len(cut), cut)
	}
	return indent + runewidth.Truncate(before+after, room, cut) + "\n" +
		indent + strings.Repeat(" ", runewidth.StringWidth(before)) + "^\n"
}
