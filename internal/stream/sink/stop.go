package sink

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

// Stop is a fault that trying again will not mend. The sink goes no further, so nothing is skipped.
type Stop struct{ Fault fault.Error }

// Stopped returns a *Stop.
func Stopped(problem, mend string) error { return &Stop{fault.Error{Problem: problem, Mend: mend}} }

// Refused returns the *Stop for a row that the sink cannot hold. The column is "" if none is known to be at fault.
func Refused(c *change.Change, column, problem, mend string) error {
	place := "table " + c.Schema.Table + ", row " + NameRow(c)
	if column != "" {
		place += ", column " + fault.Quote(column)
	}
	return Stopped(place+": "+problem, mend)
}

func (s *Stop) Error() string { return s.Fault.Error() }
func (s *Stop) Unwrap() error { return &s.Fault }

// NameRow spells a row's identity for people, as in id=7 or region="eu" id=7 in "pay_1".
func NameRow(c *change.Change) string {
	var words []string
	for i, cell := range c.Key.Cells(nil) {
		column := &c.Schema.Columns[c.Schema.Key[i]]
		words = append(words, column.Name+"="+Show(column.Kind, cell))
	}
	if c.Schema.Namespaced {
		words = append(words, fmt.Sprintf("in %q", c.Namespace))
	}
	return strings.Join(words, " ")
}

// Show spells a value for people, shortened if it is long.
func Show(kind change.Kind, cell change.Cell) string {
	const most = 120
	switch {
	case cell == nil:
		return "null"
	case kind == change.Bytes:
		return fault.Shorten("0x"+hex.EncodeToString(cell[:min(len(cell), most)]), most)
	case kind == change.Boolean, kind == change.Integer, kind == change.Decimal, kind == change.Float:
		return fault.Shorten(string(cell), most)
	}
	return fault.Quote(string(cell))
}

// Failed puts a driver's words in a fault that may pass, with no secret in them.
func Failed(c *connect.Connection, doing, mend string, err error) error {
	e := &fault.Error{Problem: doing + ": " + strings.Join(strings.Fields(c.Scrub(err.Error())), " "), Mend: mend}
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded, connect.ErrRefused, bus.ErrFenced} {
		if errors.Is(err, cause) {
			e.Cause = cause
		}
	}
	return e
}
