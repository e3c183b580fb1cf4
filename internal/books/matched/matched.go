// Package matched says what has become of the rows of a business date, by laying
// the books' breaks over the files that its runs keep.
package matched

import (
	"errors"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
)

// ErrPruned is among the causes of an error that comes of retention having removed a date's files.
var ErrPruned = errors.New("the date's files are past retention")

// Block is some rows of one shape. It lasts until the next.
type Block struct {
	*kept.Rows
	// Live are the rows that count, ascending.
	Live []int32
	// On is, by row, the business date on which it was matched; "" if it is not matched.
	On []string
	// Breaks is, by row, its break. It is nil if the rows never were breaks.
	Breaks []*books.Break

	namer *kept.Namer
}

// ID returns the identity of row i.
func (b *Block) ID(i int) string {
	if b.Breaks != nil {
		return b.Breaks[i].ID
	}
	return b.namer.ID(b.Rows, i)
}

// Each visits the rows of a side and a date that are matched now, by a run or by hand, each once and in no
// fixed order. A visit may use the transaction. If the date's files are pruned, it visits the rows that have
// been breaks, and then returns ErrPruned.
func Each(tx *books.Tx, series int64, date, side string, visit func(*Block) error) error {
	return errors.ErrUnsupported
}

// EachRow is Each for all the rows that are matched or have been breaks, withdrawn ones too.
func EachRow(tx *books.Tx, series int64, date, side string, visit func(*Block) error) error {
	return errors.ErrUnsupported
}

// Fingerprint changes whenever what Each gives for a date may have. It reads no file.
func Fingerprint(tx *books.Tx, series int64, date string) (string, error) {
	return "", errors.ErrUnsupported
}

// Row is one row of a match, as its break or as the break that it would be: that has no State.
type Row struct {
	books.Break
	Fields *kept.Shape
}

// Match is rows that were matched with each other.
type Match struct {
	On       string // the business date
	Pass     string // "" if by hand
	Decision int64  // if by hand
	Rows     []Row  // the left side's first
}

// Find returns the matches in which some rows of a series now are, by ID. A row that is in none is left out.
func Find(tx *books.Tx, series int64, ids ...string) (map[string]*Match, error) {
	return nil, errors.ErrUnsupported
}

// SeriesOf returns the series of a row's ID, whether or not it has been a break; nil if there is none.
func SeriesOf(tx *books.Tx, id string) (*books.Series, error) { return nil, errors.ErrUnsupported }
