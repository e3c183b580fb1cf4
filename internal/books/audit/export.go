package audit

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// WriteCSV writes a listing for a spreadsheet.
func WriteCSV(ctx context.Context, s books.Session, l Listing, w io.Writer) error {
	out := csv.NewWriter(w)
	const byteOrderMark = "\uFEFF" // by which Excel knows UTF-8
	if err := out.Write([]string{byteOrderMark + "seq", "at", "actor", "action", "subject", "detail", "hash", "masked"}); err != nil {
		return err
	}
	if err := Each(ctx, s, l, func(e *Shown) error {
		row := []string{strconv.FormatInt(e.Seq, 10), e.At, e.Actor, e.Action, e.Subject, string(e.Detail), e.Hash, strconv.FormatBool(e.Masked)}
		for i, cell := range row {
			if first := strings.TrimLeft(cell, " "); first != "" && strings.IndexByte("=+-@\t\r\n", first[0]) >= 0 { // it would be run as a formula
				row[i] = "'" + cell
			}
		}
		return out.Write(row)
	}); err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// WriteLines writes a listing as JSON Lines, from which the chain of hashes can be checked.
func WriteLines(ctx context.Context, s books.Session, l Listing, w io.Writer) error {
	out := bufio.NewWriter(w)
	lines := json.NewEncoder(out)
	return cmp.Or(Each(ctx, s, l, func(e *Shown) error { return lines.Encode(e) }), out.Flush())
}
