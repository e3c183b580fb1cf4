package replay

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// CarriedName is what stands for a file in the names of carried rows, as in carried:3.
const CarriedName = "carried"

// CarriedFile names the file that has the open rows which a side took from the books.
func CarriedFile(side string) string { return CarriedName + "-" + side + ".csv" }

// IsHeld reports whether a break took part in no pass, by its cells in a result.
func IsHeld(reason, detail string) bool {
	return reason == "no_counterpart" && detail == result.HeldDetail
}

// Carried is an open row of an earlier date.
type Carried struct {
	Break string `json:"break"`
	Date  string `json:"date"`
	Lines string `json:"lines"` // its records, as the result of that date names them

	Order int64       `json:"-"`
	Place fault.Place `json:"-"` // in the result
	cells []string
}

var carriedHeadings = []string{"break", "date", "lines"}

func editedAt(at fault.Place, problem string, args ...any) error {
	return Changed{{Place: at, Problem: fmt.Sprintf(problem, args...), Mend: "put back the file that the run wrote, or run the plan again"}}
}

// EachCarried visits a side's carried rows in order. Each lasts until the next. If their file is not as the
// run wrote it the error is [Changed], which may be known only after the visits.
func EachCarried(ctx context.Context, dir string, s *summary.Summary, side string, visit func(*Carried) error) error {
	return eachCarried(ctx, dir, s, side, nil, visit)
}

// eachCarried also holds the header to some fields, unless they are nil.
func eachCarried(ctx context.Context, dir string, s *summary.Summary, side string, fields []string, visit func(*Carried) error) error {
	want := s.Sides[side].Carried
	if want == 0 {
		return nil
	}
	at := fault.Place{File: filepath.Join(dir, CarriedFile(side))}
	file, err := os.Open(at.File)
	if errors.Is(err, os.ErrNotExist) {
		return editedAt(at, "this file of the result has gone since the run")
	} else if err != nil {
		return stored.Explain(at.File, err)
	}
	defer stored.Done(file)
	var sum digest.Digest
	count, err := readCarried(ctx, io.TeeReader(file, &sum), at, fields, func(row *Carried) error {
		if row.Order > want {
			return nil
		}
		return visit(row)
	})
	switch {
	case err != nil:
		return err
	case sum.Hex() != s.Run.Digests[CarriedFile(side)]:
		return editedAt(at, "these carried rows are not those that the run had")
	case count != want:
		return editedAt(at, "the rows in this file number %d, and the summary says that %d were carried", count, want)
	}
	return nil
}

func readCarried(ctx context.Context, file io.Reader, at fault.Place, fields []string, visit func(*Carried) error) (count int64, err error) {
	in := csv.NewReader(&keepingReturns{in: bufio.NewReaderSize(file, 256<<10)})
	in.ReuseRecord = true
	for first := true; ctx.Err() == nil; first = false {
		cells, err := in.Read()
		if e, ok := errors.AsType[*csv.ParseError](err); ok {
			at.Line = int64(e.StartLine)
			return 0, editedAt(at, "this file is not as a run wrote it: %v", e.Err)
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, stored.Explain(at.File, err)
		}
		line, _ := in.FieldPos(0)
		if at.Line = int64(line); first {
			header := slices.Concat(carriedHeadings, fields)
			if fields == nil {
				cells = cells[:min(len(cells), len(header))]
			}
			if !slices.EqualFunc(cells, header, result.Lists) {
				return 0, editedAt(at, "the header should be %s", fault.Quote(strings.Join(header, ",")))
			}
			continue
		}
		if _, err := column.ParseDate(cells[1]); err != nil || cells[0] == "" {
			return 0, editedAt(at, "this line lacks its break or its date")
		}
		count++
		row := Carried{Break: cells[0], Date: cells[1], Lines: result.Unguarded(cells[2]), Order: count, Place: at, cells: cells[len(carriedHeadings):]}
		if err := visit(&row); err != nil {
			return 0, err
		}
	}
	return count, ctx.Err()
}

// keepingReturns doubles the CR of each CR LF, since a csv.Reader drops one. A run ends its own lines with LF alone.
type keepingReturns struct {
	in   *bufio.Reader
	line []byte
	err  error
}

func (k *keepingReturns) Read(p []byte) (int, error) {
	if len(k.line) == 0 && k.err == nil {
		if k.line, k.err = k.in.ReadBytes('\n'); strings.HasSuffix(column.String(k.line), "\r\n") {
			k.line = append(k.line[:len(k.line)-1], "\r\n"...)
		}
	}
	if len(k.line) == 0 {
		return 0, k.err
	}
	n := copy(p, k.line)
	k.line = k.line[n:]
	return n, nil
}
