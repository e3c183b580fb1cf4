// Package format is what every reader of users' files has in common: the
// fields asked of it, and the blocks of typed records that it gives back.
package format

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// Field is one column to read.
type Field struct {
	Name   string // as the plan calls it
	Column string // its heading in the file
	Type   column.Type
	Slot   int    // its column in a Block's batch
	Layout string // for dates and timestamps: a strftime pattern, or "" for the usual spellings
}

// Options are a side's reading settings. The zero value suits a plain CSV.
type Options struct {
	Separator    string // "" finds it from the header
	Encoding     string // "" is UTF-8, or what a byte-order mark says
	PadShortRows bool
	DecimalMark  byte   // '.', ',' or 0 if not stated
	DateOrder    string // "dmy", "mdy", "ymd" or "" if not stated
	OfferRejects bool   // a bad record stops the run, so its mend should name max_rejects
}

// Block is a run of consecutive records, or none where the file holds only a
// header or blank rows. It is valid until the cursor that returned it moves on.
// The receiver may change the batch and add columns.
type Block struct {
	Batch column.Batch // the readable records; a null text is also ""
	Lines []int64      // the line on which each of them starts
	Bad   []BadRecord  // the others, in file order
	Bytes int          // how much of the stored file this block used up
}

// BadRecord is a record that could not be read. Its strings are its own.
type BadRecord struct {
	Err     *fault.Error // Err.Line is the line on which the record starts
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
	Lines      int64  // no record starts on a later line
	Digest     string // BLAKE3 of the stored bytes, in hex
	Separator  string
	HeaderLine int64
}
