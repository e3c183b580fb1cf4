// Package statement is what the built-in formats have in common: the bills and
// statements of banks and payment providers, read as rows of one shape.
//
// Money in is positive and a fee charged is negative, whatever the file's own
// habit. A format checks whatever totals its files carry, and never takes a
// file that it does not understand for one with no rows.
package statement

import (
	"io"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// Format is one built-in format.
type Format struct {
	Name    string
	Columns []Column // its own, which follow the common ones
	// Headed says that its files have headings, so that a plan may ask for more columns.
	Headed bool
	// Encoding is what its text is in, unless a byte-order mark or the side says otherwise; "" is UTF-8.
	Encoding string
	// Member, if set, picks the file to read from a zip archive, by its base name.
	Member func(name string) bool
	// Parse reads a whole file in bounded memory. Its faults are *fault.Error, whose
	// File it may leave empty. It returns at once any error that in or out gives it.
	Parse func(in *Input, out Output) error
}

// Column is one of a format's own columns.
type Column struct {
	Name string
	Kind column.Kind // Text, Integer, Decimal (money), Date or Timestamp
}

// Input is a file to parse, already out of any archive.
type Input struct {
	Name    string // its base name, which may hold its date
	Options format.Options
	// Extra are the headings of the further columns that the plan wants.
	Extra []string
	// Text and Bytes each start a reading from the top, and may be called again at any time.
	// Text is decoded to UTF-8 and has no byte-order mark.
	Text, Bytes func() (io.Reader, error)
}

// Output takes what a format finds, in file order. It copies what it keeps.
type Output interface {
	Row(*Row) error
	// Bad takes a record that cannot be read, though the rest of the file can.
	Bad(format.BadRecord) error
	// Disagree reports that a total, count or balance of the file does not fit its
	// rows. It returns the fault, or nil if the side only warns of such.
	Disagree(*fault.Error) error
	// Warn reports something odd that does not stop the reading.
	Warn(*fault.Error)
	// Skip accounts for a record that moved no money. What says which kind, such as "a pending entry".
	Skip(line int64, what string)
	// Period takes a statement's balances, whether or not its rows agree with them.
	Period(Period)
}

// Row is one movement of money. Its net is Amount plus Fee.
type Row struct {
	Line int64 // on which its record starts; it never falls, and several rows may share one
	// Date is 2026-01-31, or "" if there is none. Where the file has a time, that
	// follows, with its offset if known, so that a plan's time zone can move the day.
	Date        string
	Amount, Fee Money
	Currency    string // the net's, in capitals
	Reference   string
	Account     string
	// Own has a value for each of the format's Columns, "" for null, spelled as
	// results are: -12.50, 2026-01-31, and a timestamp with its offset or in UTC.
	Own []string
	// Extra has the cell under each of the Input's Extra headings, as it stands in the file.
	Extra []string
}
