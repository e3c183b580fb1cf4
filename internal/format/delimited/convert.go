package delimited

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/cell"
)

// convert makes the block's batch from the first n rows of the index. It works
// from left to right, so that a record is rejected for its leftmost bad cell.
func (c *cursor) convert(n int) {
	batch := &c.block.Batch
	batch.Shape(n, c.table.slots)
	for i := range batch.Cols {
		batch.Cols[i].Reset(column.Type{}, 0)
	}
	c.spoiled = c.spoiled[:0]
	for i := range c.columns {
		col := &c.columns[i]
		v := &batch.Cols[col.Slot]
		v.Reset(col.Type, n)
		cells := cell.Spans{Data: c.data, Edges: c.job.rows[c.table.shape.before[col.cell]:], Stride: c.job.stride}
		if col.Type.Kind == column.Text {
			c.readTexts(v, col, cells)
		} else {
			c.readValues(v, col, cells)
		}
	}
	c.rejectHeaders()
	if len(c.spoiled) > 0 {
		c.dropSpoiled()
	}
}

// withinQuotes narrows quoted cells to what is between their quotes, which keeps
// a file that quotes everything on the fast paths. The first cell shows whether
// that is worth the trouble.
func (c *cursor) withinQuotes(cells cell.Spans) cell.Spans {
	n := c.block.Batch.Len
	if n == 0 || c.data[cells.Edges[0]+1] != '"' {
		return cells
	}
	c.inner = column.Sized(c.inner, 2*n+1)
	data, inner := c.data, c.inner
	for r := range n {
		left, right := cells.Edges[r*cells.Stride], cells.Edges[r*cells.Stride+1]
		if right-left > 2 && data[left+1] == '"' && data[right-1] == '"' {
			left, right = left+1, right-1
		}
		inner[2*r], inner[2*r+1] = left, right
	}
	return cell.Spans{Data: data, Edges: inner, Stride: 2}
}

func (c *cursor) readTexts(v *column.Vector, col *wantedColumn, cells cell.Spans) {
	inner := c.withinQuotes(cells)
	c.list = column.Sized(c.list, len(v.Texts))
	for _, r := range c.list[:plainTexts(v.Texts, &inner, c.fussy, c.list)] {
		text := v.Texts[r]
		if text != "" {
			text = c.content(cells.At(int(r)), &c.arena)
			v.Texts[r] = text
		}
		if text == "" {
			v.SetNull(int(r))
		} else if problem := c.table.misencoded(text); problem != nil {
			c.spoil(int(r), col, text, problem)
		} else if len(c.table.header.headings) == 1 && mixesLineEnds(cells.At(int(r))) {
			// With more columns, rows that run together have too many cells.
			c.spoil(int(r), col, text, &cell.Problem{What: "runs over several lines", Mend: mendLineEnds})
		}
	}
}

// plainTexts points dst at the cells as they are written. It lists in rest those
// that are empty or may need more work, and returns how many there are.
//
// This loop runs for most cells of most files, and bounds checks would be half
// of it. The index only holds positions within the buffer.
func plainTexts(dst []string, cells *cell.Spans, fussy []byte, rest []int32) (n int) {
	const longest = 64 - 7 // bits that one unaligned load is sure to hold
	data, bitmap := unsafe.Pointer(&cells.Data[0]), unsafe.Pointer(&fussy[0])
	edges, stride := unsafe.Pointer(&cells.Edges[0]), uintptr(cells.Stride)*4
	for i := range dst {
		pair := (*[2]uint32)(edges)
		edges = unsafe.Add(edges, stride) // there is room past the last row
		start := uint(pair[0]) + 1
		size := uint(pair[1]) - start
		*(*stringHeader)(unsafe.Pointer(&dst[i])) = stringHeader{unsafe.Add(data, start), int(size)}
		fuss := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(bitmap, start/8))[:]) >> (start % 8)
		if size-1 >= longest || fuss<<(-size%64) != 0 {
			rest[n] = int32(i)
			n++
		}
	}
	return n
}

// stringHeader is a string's layout. Filling it in skips checks that the index has made needless.
type stringHeader struct {
	data unsafe.Pointer
	size int
}

func (c *cursor) readValues(v *column.Vector, col *wantedColumn, cells cell.Spans) {
	c.list = col.parser.ReadPlain(v.Ints, c.withinQuotes(cells), c.list)
	for _, r := range c.list {
		text := c.content(cells.At(int(r)), &c.arena)
		if text == "" {
			v.SetNumber(int(r), column.Int128{})
			v.SetNull(int(r))
			continue
		}
		x, problem := col.parser.Parse(text)
		if problem == nil {
			v.SetNumber(int(r), x)
			continue
		}
		if worse := c.table.misencoded(text); worse != nil {
			problem = worse
		}
		c.spoil(int(r), col, text, problem)
	}
}

var (
	notUTF8 = &cell.Problem{
		What: "is not UTF-8 text",
		Mend: "name the file's encoding on this side, such as encoding: gb18030 or encoding: windows-1252",
	}
	notDecoded = &cell.Problem{
		What: "has bytes that mean nothing in the file's encoding",
		Mend: "check encoding: on this side",
	}
)

// misencoded checks that text is what the file's author wrote. A decoder writes
// U+FFFD for bytes that it cannot read, and says nothing.
func (t *table) misencoded(text string) *cell.Problem {
	if t.input.encoding != nil {
		if strings.Contains(text, string(utf8.RuneError)) {
			return notDecoded
		}
	} else if !utf8.ValidString(text) {
		return notUTF8
	}
	return nil
}

// rejectHeaders finds repeats of the header among records that are all text. In
// any other, a heading is a bad cell and has been noticed.
func (c *cursor) rejectHeaders() {
	if !c.table.allText {
		return
	}
	col := &c.columns[len(c.columns)-1]
	heading := c.table.header.headings[col.cell]
	for r, text := range c.block.Batch.Cols[col.Slot].Texts {
		// The first cell of a file that was appended may have a byte-order mark before its quote.
		if (text == heading || col.cell == 0 && strings.Trim(text, `"`) == heading) && c.table.header.is(c.record(c.row(r))) {
			c.spoil(r, col, text, &cell.Problem{})
		}
	}
}

// spoil rejects row r for a bad cell, unless it has been rejected already.
func (c *cursor) spoil(r int, col *wantedColumn, value string, problem *cell.Problem) {
	if len(c.spoiled) == 0 {
		c.spoiled = column.Sized(c.spoiled, c.block.Batch.Len)
		clear(c.spoiled)
	}
	if !c.spoiled[r] {
		c.spoiled[r] = true
		c.reject(c.record(c.row(r)), c.table.badCell(c.block.Lines[r], col.cell, value, problem))
	}
}

func (c *cursor) dropSpoiled() {
	b := &c.block
	c.list = c.list[:0]
	for r, spoiled := range c.spoiled {
		if !spoiled {
			b.Lines[len(c.list)] = b.Lines[r]
			c.list = append(c.list, int32(r))
		}
	}
	b.Lines = b.Lines[:len(c.list)]
	b.Batch.Gather(&b.Batch, c.list)
}
