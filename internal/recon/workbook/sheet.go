package workbook

import (
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/format"
)

// sheet is one worksheet. Its rows are written as they come.
type sheet struct {
	name     string
	part     int // its number among the zip's worksheets
	columns  []string
	rows     int64
	bytes    int64
	filtered bool

	book   *Book
	out    io.Writer
	buffer []byte
}

// newSheet starts a sheet whose first row stays in view.
func (b *Book) newSheet(name string, widths Widths) (*sheet, error) {
	s := &sheet{name: name, part: len(b.sheets) + 1, book: b}
	for i := range widths {
		s.columns = append(s.columns, format.ColumnLetters(i))
	}
	s.buffer = fmt.Appendf(nil, prologue+`<worksheet xmlns="%s"><sheetViews><sheetView workbookViewId="0">`+
		`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/><selection pane="bottomLeft"/></sheetView></sheetViews><cols>`,
		mainSpace)
	for i, width := range widths {
		const margin = 2
		s.buffer = fmt.Appendf(s.buffer, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(max(width, narrowest), widest)+margin)
	}
	s.buffer = append(s.buffer, "</cols><sheetData>"...)
	b.sheets = append(b.sheets, s)
	var err error
	s.out, err = b.zip.Create("xl/" + s.path())
	return s, err
}

func (s *sheet) path() string { return fmt.Sprintf("worksheets/sheet%d.xml", s.part) }

func (s *sheet) lastColumn() string { return s.columns[len(s.columns)-1] }

func (s *sheet) add(row string) error {
	s.rows++
	var digits [20]byte
	number := strconv.AppendInt(digits[:0], s.rows, 10)
	out, i := append(append(append(s.buffer, `<row r="`...), number...), `">`...), -1
	for style, stored := range cells(row) {
		if i++; stored == "" {
			continue
		}
		out = append(append(append(out, `<c r="`...), s.columns[i]...), number...)
		out = strconv.AppendInt(append(out, `" s="`...), int64(style), 10)
		switch {
		case style.isText():
			out = append(appendEscaped(append(out, `" t="inlineStr"><is><t xml:space="preserve">`...), stored), "</t></is></c>"...)
		case style == truth:
			out = append(append(append(out, `" t="b"><v>`...), stored...), "</v></c>"...)
		default:
			out = append(append(append(out, `"><v>`...), stored...), "</v></c>"...)
		}
		s.book.cells[style]++
	}
	if s.buffer = append(out, "</row>"...); len(s.buffer) >= bufferBytes {
		return s.flush()
	}
	return nil
}

func (s *sheet) flush() error {
	n, err := s.out.Write(s.buffer)
	s.bytes, s.buffer = s.bytes+int64(n), s.buffer[:0]
	return err
}

func (s *sheet) finish() error {
	area := fmt.Sprintf("A1:%s%d", s.lastColumn(), s.rows)
	if s.buffer = append(s.buffer, "</sheetData>"...); s.filtered {
		s.buffer = fmt.Appendf(s.buffer, `<autoFilter ref="%s"/>`, area)
	}
	// Or Excel would mark every id, and offer to turn it into a number.
	s.buffer = fmt.Appendf(s.buffer, `<ignoredErrors><ignoredError sqref="%s" numberStoredAsText="1"/></ignoredErrors></worksheet>`, area)
	err := s.flush()
	s.buffer, s.out = nil, nil
	return err
}

var entities = [utf8.RuneSelf]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;", '\t': "&#9;", '\n': "&#10;", '\r': "&#13;"}

// appendEscaped adds text as XML. A spreadsheet reads _x0007_ as a character,
// which is the only way to store those that XML forbids.
func appendEscaped(dst []byte, text string) []byte {
	for i, c := range text {
		switch {
		case c < utf8.RuneSelf && entities[c] != "":
			dst = append(dst, entities[c]...)
		case c < ' ', c == 0xFFFE, c == 0xFFFF, c == '_' && looksEscaped(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", c)
		default:
			dst = utf8.AppendRune(dst, c)
		}
	}
	return dst
}

// looksEscaped allows that the closing _ may come from the escape of the next character.
func looksEscaped(text string) bool {
	if len(text) < len("_x0000_") || text[1] != 'x' {
		return false
	}
	_, err := strconv.ParseUint(text[2:6], 16, 16)
	return err == nil && (text[6] == '_' || text[6] < ' ' || text[6] >= utf8.RuneSelf)
}
