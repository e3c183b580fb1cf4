package ledger

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// A file is its heading and then records, each after its length and a tag. Routes are numbered
// from 0 as they appear, each before its first row. Rows ascend by ID.
const (
	heading       = "tieout settled rows 1\n"
	routeTag      = 'r'
	rowTag        = 'o'
	longestRecord = 64 << 20
)

// Append adds a row as a record, which Decode reads.
func (r *Row) Append(dst []byte) []byte {
	dst = wire.AppendText(wire.AppendText(dst, r.ID), r.Side)
	dst = wire.AppendText(wire.AppendText(wire.AppendInt(dst, r.Order), r.Lines), r.Reference)
	dst = wire.AppendBool(wire.AppendText(dst, r.MatchedOn), r.Late)
	for _, leg := range r.Legs {
		dst = wire.AppendText(wire.AppendNumber(wire.AppendInt(dst, leg.Route), column.Int128(leg.Amount)), leg.Due)
	}
	return dst
}

// Decode makes r the row in a record, whose text it shares.
func (r *Row) Decode(record string) {
	in := wire.Reader(record)
	r.ID, r.Side, r.Order, r.Lines, r.Reference, r.MatchedOn, r.Late = in.Text(), in.Text(), in.Int(), in.Text(), in.Text(), in.Text(), in.Bool()
	for r.Legs = r.Legs[:0]; in != ""; {
		r.Legs = append(r.Legs, Leg{int32(in.Int()), money.Amount(in.Number()), in.Text()})
	}
}

// Writer writes a file of rows.
type Writer struct {
	out     *bufio.Writer
	routes  *Routes
	numbers []int32 // in the file, plus one
	count   int32
	last    []byte
	own     Row
	record  []byte
}

// NewWriter starts a file, which Flush ends.
func NewWriter(w io.Writer, routes *Routes) *Writer {
	out := bufio.NewWriterSize(w, 64<<10)
	out.WriteString(heading)
	return &Writer{out: out, routes: routes}
}

// Add adds a row, whose ID must be above those before it.
func (w *Writer) Add(r *Row) error {
	if r.ID <= column.String(w.last) {
		return fmt.Errorf("the row %s would be settled twice; this is a fault in Tieout, so please report it", r.ID)
	}
	w.last = append(w.last[:0], r.ID...)
	legs := w.own.Legs[:0]
	for _, leg := range r.Legs {
		leg.Route = w.number(leg.Route)
		legs = append(legs, leg)
	}
	w.own = *r
	w.own.Legs = legs
	w.put(w.own.Append(append(w.record[:0], rowTag)))
	return nil
}

func (w *Writer) number(route int32) int32 {
	if more := int(route) + 1 - len(w.numbers); more > 0 {
		w.numbers = append(w.numbers, make([]int32, more)...)
	}
	if w.numbers[route] == 0 {
		record := append(w.record[:0], routeTag)
		for _, part := range w.routes.At(route).parts() {
			record = wire.AppendText(record, *part)
		}
		w.put(record)
		w.count++
		w.numbers[route] = w.count
	}
	return w.numbers[route] - 1
}

func (w *Writer) put(record []byte) {
	w.record = record
	w.out.Write(binary.AppendUvarint(w.out.AvailableBuffer(), uint64(len(record))))
	w.out.Write(record)
}

// Flush ends the file.
func (w *Writer) Flush() error { return w.out.Flush() }

// Reader goes through a file of rows.
type Reader struct {
	// Row lasts until Next. It is nil at the end.
	Row *Row

	in      *bufio.Reader
	digest  string
	routes  *Routes
	numbers []int32
	row     Row
	record  []byte
}

// Read hands visit a reader at the first row of a file. The digest "" is a file of no rows.
func Read(ctx context.Context, files *blob.Store, digest string, routes *Routes, visit func(*Reader) error) error {
	if digest == "" {
		return visit(new(Reader))
	}
	return files.Get(ctx, digest, func(in io.Reader) error {
		r := &Reader{in: bufio.NewReaderSize(in, 64<<10), digest: digest, routes: routes}
		if first, err := r.in.ReadString('\n'); err != nil {
			return r.damaged(err)
		} else if first != heading {
			return newerFormat(digest)
		}
		if err := r.Next(); err != nil {
			return err
		}
		return visit(r)
	})
}

// Next moves to the next row.
func (r *Reader) Next() (err error) {
	defer func() {
		if cause := recover(); cause != nil { // a file's digest is checked only at its end
			err = r.damaged(fmt.Errorf("%v", cause))
		}
	}()
	for r.Row = nil; r.Row == nil && err == nil; {
		length, readErr := binary.ReadUvarint(r.in)
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if r.record = column.Sized(r.record, int(min(length, longestRecord))); readErr == nil {
			_, readErr = io.ReadFull(r.in, r.record)
		}
		if readErr != nil {
			return r.damaged(readErr)
		}
		err = r.take(r.record[0], column.String(r.record[1:]))
	}
	return err
}

func (r *Reader) take(tag byte, record string) error {
	if tag == rowTag {
		r.Row = &r.row
		r.row.Decode(record)
		for i := range r.row.Legs {
			r.row.Legs[i].Route = r.numbers[r.row.Legs[i].Route]
		}
		return nil
	}
	var route Route
	in := wire.Reader(record)
	for _, part := range route.parts() {
		*part = in.Text()
	}
	n, err := r.routes.Number(route)
	r.numbers = append(r.numbers, n)
	return err
}

func (r *Reader) damaged(cause error) error {
	return fmt.Errorf("the books' file %s, of settled rows, cannot be read: %w", r.digest, cause)
}
