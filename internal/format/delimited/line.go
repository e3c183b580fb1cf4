package delimited

import (
	"strings"

	"github.com/tieout/tieout/internal/format"
)

// SplitLine appends what the cells of a single record say. It reports false if a quote is left open, or another record follows.
func SplitLine(cells []string, line, separator string) ([]string, bool) {
	const standIn = "\x1f"
	c, isShort := format.SeparatorNamed(separator)
	if !isShort {
		c, line = standIn[0], strings.ReplaceAll(line, separator, standIn)
	}
	d, first := dialect{separator: c, lineEnd: '\n'}, len(cells)
	cells, end := d.split(cells, line)
	for i := first; i < len(cells); i++ {
		if cells[i] = d.content(cells[i], nil); !isShort {
			cells[i] = strings.ReplaceAll(cells[i], standIn, separator)
		}
	}
	return cells, end == len(line)
}
