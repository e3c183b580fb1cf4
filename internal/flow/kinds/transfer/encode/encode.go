// Package encode writes rows as a file of CSV, JSON lines, Parquet or xlsx.
//
// No number is rounded and no text is cut: what a format cannot hold is an error. The same rows give the same bytes.
package encode

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"iter"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink/parquet"
)

// Options say what kind of file to write.
type Options struct {
	Format string
	// Packing is .gz, .zst or "".
	Packing string
	// The rest are for CSV, and Sheet for xlsx.
	Separator, Encoding, Sheet string
	NoHeader, KeepFormulas     bool
}

// ForName returns what a file's name says of it. The format is "" if that says nothing.
func ForName(name string) (o Options) {
	name = strings.ToLower(name)
	if suffix := path.Ext(name); suffix == ".gz" || suffix == ".zst" {
		o.Packing, name = suffix, strings.TrimSuffix(name, suffix)
	}
	switch suffix := strings.TrimPrefix(path.Ext(name), "."); suffix {
	case format.CSV, format.JSONL, format.Parquet, format.XLSX:
		o.Format = suffix
	case "tsv":
		o.Format, o.Separator = format.CSV, "\t"
	case "ndjson":
		o.Format = format.JSONL
	}
	return o
}

// Rows gives the cells of each row, which last until the next.
type Rows = iter.Seq[[]change.Cell]

// Write writes a whole file.
func Write(w io.Writer, o Options, columns []change.Column, rows Rows) error {
	var packer io.WriteCloser
	switch o.Packing {
	case ".gz":
		packer = gzip.NewWriter(w)
	case ".zst":
		packer, _ = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) // it fails only for a wrong option
	default:
		return writePlain(w, o, columns, rows)
	}
	return cmp.Or(writePlain(packer, o, columns, rows), packer.Close())
}

func writePlain(w io.Writer, o Options, columns []change.Column, rows Rows) error {
	out := bufio.NewWriterSize(w, 256<<10)
	write := map[string]func(*bufio.Writer, Options, []change.Column, Rows) error{
		format.CSV: writeCSV, format.JSONL: writeJSONL, format.Parquet: writeParquet, format.XLSX: writeXLSX,
	}[o.Format]
	return cmp.Or(write(out, o, columns, rows), out.Flush())
}

func writeJSONL(out *bufio.Writer, _ Options, columns []change.Column, rows Rows) error {
	for cells := range rows {
		if _, err := out.Write(append(AppendObject(out.AvailableBuffer(), columns, cells), '\n')); err != nil {
			return err
		}
	}
	return nil
}

// AppendObject adds a row as JSON, with its values spelled as capture spells them.
func AppendObject(dst []byte, columns []change.Column, cells []change.Cell) []byte {
	before := byte('{')
	for i, cell := range cells {
		dst = change.AppendValue(append(change.AppendString(append(dst, before), columns[i].Name), ':'), columns[i].Kind, cell)
		before = ','
	}
	return append(dst, '}')
}

func writeParquet(out *bufio.Writer, _ Options, columns []change.Column, rows Rows) error {
	table := parquet.NewTable(out, columns)
	for cells := range rows {
		for i := range columns {
			if c := &columns[i]; (c.Kind == change.Timestamp || c.Kind == change.Instant) && placesOf(cells[i]) > 6 {
				return &fault.Error{Problem: "a time in " + fault.Quote(c.Name) + " is finer than the file's microseconds", Mend: "round it in a query, or cast it to text"}
			}
		}
		if err := table.Add(cells); err != nil {
			return err
		}
	}
	return table.Finish()
}

// placesOf counts the digits after the point of a number or a time.
func placesOf(cell change.Cell) int {
	_, fraction, _ := bytes.Cut(cell, []byte("."))
	return len(bytes.TrimSuffix(fraction, []byte("Z")))
}
