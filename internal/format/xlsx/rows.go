package xlsx

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/grid"
)

// rows lists those of a sheet that have something in an area.
func (b *book) rows(s sheet, area format.Area, each func(*grid.Row) error) error {
	return b.scan(s.part, func(t *tokens) error {
		var row grid.Row
		latest, size, isOpen := -1, 0, false // the latest cell's column, and the row's bytes
		for t.next() {
			switch name := string(t.name); {
			case name == "sheetData":
				isOpen = !t.isEnd
			case !isOpen:
			case name == "row" && !t.isEnd:
				row.Line, row.Cells, latest, size = t.rowNumber(row.Line), row.Cells[:0], -1, 0
			case name == "row":
				if len(row.Cells) > 0 && row.Line >= area.Top && row.Line <= area.Bottom {
					if err := each(&row); err != nil {
						return err
					}
				}
			case name == "c" && !t.isEnd:
				c := b.cell(t, latest+1)
				if size += len(c.Text); c.Column <= latest || c.Column >= format.SheetColumns || size > grid.MaxRecord {
					t.fail(fmt.Sprintf("the cells of row %d are out of order, or too many or too long", row.Line))
				}
				if latest = c.Column; c.Text != "" && c.Column >= area.Left && c.Column <= area.Right {
					row.Cells = append(row.Cells, c)
				}
			}
		}
		if isOpen {
			t.fail("a sheet ends in the middle of its rows")
		}
		return nil
	})
}

func (t *tokens) rowNumber(latest int64) int64 {
	for key, value := t.attribute(); key != nil; key, value = t.attribute() {
		if string(key) == "r" {
			number, err := strconv.ParseInt(column.String(value), 10, 32)
			if err != nil || number <= latest {
				t.fail(fmt.Sprintf("the row after row %d is out of order", latest))
			}
			return number
		}
	}
	return latest + 1
}

// cell reads the cell that has just opened. Unless it says otherwise, it is in the given column.
func (b *book) cell(t *tokens, at int) grid.Cell {
	c, style, kind := grid.Cell{Column: at}, b.plain, "n"
	for key, value := t.attribute(); key != nil; key, value = t.attribute() {
		switch string(key) {
		case "r":
			c.Column = format.ColumnLettered(column.String(bytes.TrimRight(value, "0123456789")))
		case "s":
			if i, err := strconv.Atoi(column.String(value)); err == nil && i >= 0 && i < len(b.styles) {
				style = b.styles[i]
			}
		case "t":
			kind = cellKinds[string(value)]
		}
	}
	hasFormula, hasValue := t.gather("c")
	switch {
	case hasFormula && (!hasValue || len(t.text) == 0 && kind == "n"):
		c.Text, c.Kind = "=…", uncalculated
	case len(t.text) == 0:
	case kind == "s":
		i, err := strconv.Atoi(column.String(bytes.TrimSpace(t.text)))
		if err != nil || i < 0 || i >= len(b.strings.ends) {
			t.fail("a cell points to a text that is not there")
		} else if c.Text, err = b.strings.at(i); err != nil {
			t.err = err
		}
		c.Text = cell.Unguard(cell.Trim(unescape(c.Text)))
	case kind == "b" && t.text[0] == '0':
		c.Text = "FALSE"
	case kind == "b":
		c.Text = "TRUE"
	default:
		switch c.Text = cell.Trim(unescape(string(t.text))); kind {
		case "n":
			c.Kind = style
		case "e":
			c.Kind = formulaError
		case "d":
			c.Kind = isoDate{style}
		default:
			c.Text = cell.Unguard(c.Text)
		}
	}
	return c
}

// cellKinds are the types of cell that are not plain text.
var cellKinds = map[string]string{"n": "n", "s": "s", "b": "b", "e": "e", "d": "d"}
