// Package format is what every reader of users' files has in common: the
// fields asked of it, and the blocks of typed records that it gives back.
package format

import (
	"io"
	"io/fs"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/cell"
)

// Input is one file to read, and what to read from it.
type Input struct {
	File     File   // a table closes it; if opening fails, the caller does
	Name     string // what messages call it
	Fields   []Field
	Options  Options
	MostRows int // in a block; 0 leaves it to the reader
	// Scratch makes a nameless file, for what can only be read out of order.
	Scratch func() (*disk.File, error)
}

// File is stored bytes. One that is not regular, such as a pipe, can only be read in order.
type File interface {
	io.ReadCloser
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

// Field is one column to read.
type Field struct {
	Name string // as the plan calls it
	// Column is its heading. In a table with no header it is a number from 1, in
	// fixed width a span such as 12-23, and in JSON a path such as card.last4.
	Column string
	Type   column.Type
	Slot   int    // its column in a Block's batch
	Layout string // for dates and timestamps: a strftime pattern, or "" for the usual spellings
	Zone   string // in which its times are written, if not the side's
	CR     int    // the sign of an amount marked CR, or 0 if not stated

	// Readers never see these: package derived works the field out from plain ones.
	Debit  string // the column of money out; Column is then that of money in
	Debits string // "positive" or "negative": how money out is written; "" if not stated
	Sign   string // the column that says debit or credit
	Units  *Units
}

// Block is a run of consecutive records, or none where the file holds only a
// header or blank rows. It is valid until the cursor that returned it moves on.
// The receiver may change the batch and add columns.
type Block struct {
	Batch column.Batch // the readable records; a null text is also ""
	Lines []int64      // the line on which each of them starts, or its number if the table is a Locator
	Bad   []BadRecord  // the others, in file order
	Bytes int          // how much of the stored file this block used up
}

// BadRecord is a record that could not be read. Its strings are its own.
type BadRecord struct {
	Err     *fault.Error // Err.Line is the line on which the record starts
	Number  int64        // the record's, if the table is a Locator
	Heading string       // the column at fault, if one is
	Value   string
	Text    string // the whole record as it stands in the file
}

// Table is an open file whose header has been checked.
type Table interface {
	// Cursor returns a cursor for one worker. Cursors run concurrently, and
	// between them return each block once. Blocks are claimed in file order.
	Cursor() Cursor
	// Estimate guesses the number of lines, and the bytes of wanted cells in
	// each, from the start of the file. Only speed depends on it.
	Estimate() (lines int64, bytesPerLine int)
	// Stop ends the claiming of blocks. Each cursor still returns the records
	// that it has claimed, and then nil, so what has been returned in all is an
	// unbroken run from the start of the file. It may be called at any time.
	Stop()
	// Stats is valid once every cursor has reached the end.
	Stats() Stats
	Close() error
}

// Locator is a table in which a line may hold several records. It numbers them
// in file order instead, and may be asked about any that it has returned.
type Locator interface {
	// Locate returns a record's line, and its place there, counting from 1.
	Locate(number int64) (line, nth int64)
}

// RejectsMend ends the mend of a bad record if Options.OfferRejects is set.
const RejectsMend = "; max_rejects: N sets such records aside"

// OfferToWarn completes the mend of a total that disagrees with its rows.
func OfferToWarn(e *fault.Error) *fault.Error {
	if e.Mend != "" {
		e.Mend += "; "
	}
	e.Mend += "to read it all the same, set controls: warn (--controls warn)"
	return e
}

// JoinCells returns a record as a plain CSV would hold it.
func JoinCells(cells []string) string {
	for i, cell := range cells {
		if strings.ContainsAny(cell, ",\"\r\n") {
			cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
	}
	return strings.Join(cells, ",")
}

// Cursor is one worker's way through a table.
type Cursor interface {
	// Next returns nil at the end. An error ends the table: every record before
	// its place is still returned, by whichever cursor claimed it, and then each
	// cursor fails. A worker may stop between calls without holding up the others.
	Next() (*Block, error)
}

// Stats describes a file that has been read to its end.
type Stats struct {
	Bytes      int64
	Lines      int64  // no record has a later line or number
	Digest     string // BLAKE3 of the stored bytes, in hex
	Content    string // the same of what is inside, if the file is packed
	Separator  string
	HeaderLine int64
	Sheet      string
	Member     string            // the file inside an archive
	Detected   map[string]Habits // by field name, for those that had any
	Footer     []FooterRow       // the last Options.SkipFooter rows that are not blank, or as many as there are
	Title      []TitleRow        // only if Options.Balances.IsLabelled
	Statements []Statement
	Warnings   []string
	Err        *fault.Error // a fault that only the whole file shows
}

// Habits are the ways of writing that a column was found to have, where no setting gave them.
type Habits struct {
	Decimal, DateOrder, Debits string // as a plan would set them
	Serials                    bool   // some dates were a spreadsheet's day numbers
}

// Detect notes what the parsers of a field have seen.
func (s *Stats) Detect(field string, seen cell.Habits) {
	habits := Habits{Decimal: seen.Decimal(), DateOrder: seen.DateOrder(), Serials: seen.Serials() || s.Detected[field].Serials}
	if habits == (Habits{}) {
		return
	}
	if s.Detected == nil {
		s.Detected = map[string]Habits{}
	}
	s.Detected[field] = habits
}

// FooterRow is a row at the end of a file that is not a record.
type FooterRow struct {
	Line  int64
	Text  string
	Cells []string // a line of fixed width has only some
	// Cell returns the content of a column, named as a Field's is or by its number. It is "" if the row has none.
	Cell func(column string) string
}
