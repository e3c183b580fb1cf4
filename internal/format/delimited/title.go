package delimited

import (
	"strings"

	"github.com/tieout/tieout/internal/format"
)

func (h *header) cells(record string) []string {
	cells, _ := h.split(nil, record)
	for i, written := range cells {
		cells[i] = h.content(written, nil)
	}
	return cells
}

// titleRows returns the first lines of a text. Each is split alone, so that a stray quote spoils only its own.
func titleRows(text, separator string, lines int64) (title []format.TitleRow) {
	text = strings.TrimPrefix(text, utf8Mark)
	lineEnd := string(findLineEnd(text))
	for line := int64(1); line <= lines && text != ""; line++ {
		var written string
		written, text, _ = strings.Cut(text, lineEnd)
		if row := NewRows(strings.NewReader(written), separator, 0); row.Next() {
			title = append(title, format.TitleRow{Line: line, Cells: row.Cells})
		}
	}
	return title
}
