package transfer

import (
	"fmt"
	"iter"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// A batch ends with the row that takes it to one of these.
const (
	batchBytes = 256 << 10
	batchRows  = 4096
)

// batch is rows of one file or query, with their cells one after another.
type batch struct {
	cells change.Row
	// lines has the line of each row in file. If file is "", it has their numbers.
	lines []int64
	file  string
}

func (b *batch) clear() { b.cells, b.lines = b.cells[:0], b.lines[:0] }

// rows gives the cells of each, in the storage of a row of the right width.
func (b *batch) rows(row []change.Cell) iter.Seq2[int, []change.Cell] {
	return func(yield func(int, []change.Cell) bool) {
		rest := b.cells
		for i := range b.lines {
			for c := range row {
				row[c], rest = rest.Next()
			}
			if !yield(i, row) {
				return
			}
		}
	}
}

// fault is at one of the rows. Where that has no line, it is at what the flow says of it.
func (b *batch) fault(row int, at fault.Place, problem, mend string) *fault.Error {
	if b.file != "" {
		return &fault.Error{Place: fault.Place{File: b.file, Line: b.lines[row]}, Problem: problem, Mend: mend}
	}
	return &fault.Error{Place: at, Problem: fmt.Sprintf("row %d: %s", b.lines[row], problem), Mend: mend}
}

// batcher is the batch that a source is filling.
type batcher struct {
	batch
	mostRows int
	// emit may exchange the batch's storage for some other.
	emit func(*batch) error
}

// endRow follows the cells of each row.
func (b *batcher) endRow(line int64) error {
	if b.lines = append(b.lines, line); len(b.lines) < b.mostRows && len(b.cells) < batchBytes {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	if len(b.lines) == 0 {
		return nil
	}
	defer b.clear()
	return b.emit(&b.batch)
}

// stream is the rows on their way to a target.
type stream struct {
	columns []change.Column
	// key has places in columns.
	key []int
	// batches are each valid until the next. After the last, err says whether those were all.
	batches iter.Seq[*batch]
	err     error
	// position is set with the end of the batches, if the move is incremental.
	position string
}

// rows gives the cells of each.
func (s *stream) rows(yield func([]change.Cell) bool) {
	row := make([]change.Cell, len(s.columns))
	for b := range s.batches {
		for _, cells := range b.rows(row) {
			if !yield(cells) {
				return
			}
		}
	}
}
