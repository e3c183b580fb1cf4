//go:build integration

package fleet

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// Figures are what a drill prints last.
type Figures [][2]string

// Note adds a line.
func (f *Figures) Note(what, format string, args ...any) {
	*f = append(*f, [2]string{what, fmt.Sprintf(format, args...)})
}

// Print ends with the drill's conclusion.
func (f *Figures) Print(w io.Writer, format string, args ...any) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, figure := range *f {
		fmt.Fprintf(table, "%s\t%s\n", figure[0], figure[1])
	}
	fmt.Fprintf(table, "\n"+format+"\n", args...)
	return table.Flush()
}
