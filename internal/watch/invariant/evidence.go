package invariant

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// A change whose images are longer than wholeBytes has its long values cut to cellBytes.
const (
	wholeBytes = 2 << 10
	cellBytes  = 100
)

// nameOf names a change's row, as in prizes id=7, or the change itself. No two have the same name.
func nameOf(c *change.Change, itself bool) string {
	name := append(make([]byte, 0, 96), c.Schema.Table...)
	if c.Op != change.Truncate {
		if c.Schema.Namespaced {
			name = appendWord(append(name, " in "...), c.Namespace)
		}
		key := c.Key
		for _, at := range c.Schema.Key {
			var cell change.Cell
			cell, key = key.Next()
			name = appendWord(append(append(append(name, ' '), c.Schema.Columns[at].Name...), '='), string(cell))
		}
	}
	if itself {
		name = c.AppendID(append(append(append(name, ' '), c.Op.String()...), ' '))
	}
	return string(name)
}

// appendWord quotes text only if it could be taken for something else.
func appendWord(dst []byte, text string) []byte {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r == '"' || r == utf8.RuneError || !unicode.IsPrint(r) }) {
		return strconv.AppendQuote(dst, text)
	}
	return append(dst, text...)
}

// appendEvidence adds a change as tail prints it. The columns that some inputs read are never cut.
func appendEvidence(dst []byte, c *change.Change, whole []input) []byte {
	if len(c.Before)+len(c.After) <= wholeBytes {
		return c.AppendJSON(dst)
	}
	short := *c
	for _, row := range []*change.Row{&short.Before, &short.After} {
		all := row.Cells(nil)
		*row = nil
		for i, cell := range all {
			col := c.Schema.Columns[i]
			isRead := func(in input) bool { return strings.EqualFold(in.Name, col.Name) }
			if len(cell) > cellBytes && col.Kind != change.Integer && !slices.ContainsFunc(whole, isRead) {
				cell = change.Cell(fault.Shorten(string(cell[:min(len(cell), 2*cellBytes)]), cellBytes))
			}
			*row = change.AppendCell(*row, cell)
		}
	}
	return short.AppendJSON(dst)
}

// appendHeld is appendEvidence for a change that may have a cell which is not of its kind, and so no JSON.
func appendHeld(dst []byte, c *change.Change, whole []input) []byte {
	if held := appendEvidence(dst, c, whole); json.Valid(held[len(dst):]) {
		return held
	}
	quoted, schema := *c, *c.Schema
	quoted.Schema, schema.Columns = &schema, slices.Clone(schema.Columns)
	for i, col := range schema.Columns {
		if col.Kind != change.Bytes {
			schema.Columns[i].Kind = change.Text
		}
	}
	return appendEvidence(dst, &quoted, whole)
}

// printed is a change as evidence has it.
type printed struct {
	ID, Op, Origin, Namespace, Transaction, Position string
	Time, Committed                                  time.Time
	Seq                                              int64
	Before, After                                    map[string]json.RawMessage
}

// restore makes a change of a table from one that was kept in quarantine. If a person has corrected it, it has their images.
func restore(f *feed, kept, corrected []byte) (*change.Change, error) {
	var p, mended printed
	if err := json.Unmarshal(kept, &p); err != nil {
		return nil, err
	}
	if mended = p; len(corrected) > 0 {
		mended = printed{}
		if err := json.Unmarshal(corrected, &mended); err != nil {
			return nil, fmt.Errorf("the correction is not a change in JSON: %w", err)
		}
	}
	if mended.ID != p.ID {
		return nil, fmt.Errorf("the correction is of the change %s, and %s is in quarantine", fault.Quote(mended.ID), p.ID)
	}
	if (mended.Before == nil) != (p.Before == nil) || (mended.After == nil) != (p.After == nil) {
		return nil, errors.New("the correction must have a before and an after just where the change has")
	}
	c := &change.Change{
		Schema: f.schema, Origin: p.Origin, Namespace: p.Namespace, Txn: p.Transaction, Position: p.Position,
		Time: p.Time.UnixMicro(), Committed: p.Committed.UnixMicro(), Seq: p.Seq, Op: change.Read,
	}
	for c.Op < change.Truncate && c.Op.String() != p.Op {
		c.Op++
	}
	var errs [2]error
	c.Before, errs[0] = restoreRow(f, mended.Before)
	c.After, errs[1] = restoreRow(f, mended.After)
	for _, row := range []change.Row{c.Before, c.After} {
		if len(row) > 0 {
			c.Key = change.Pick(nil, row, f.schema.Key)
		}
	}
	return c, cmp.Or(errs[:]...)
}

// restoreRow leaves null the columns that an image lacks, if they are not read.
func restoreRow(f *feed, image map[string]json.RawMessage) (row change.Row, err error) {
	if image == nil {
		return nil, nil
	}
	s, names := f.schema, slices.Sorted(maps.Keys(image))
	for _, in := range f.inputs {
		if in.image != theChange && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, in.Name) }) {
			return nil, fmt.Errorf("what was replayed has no column %s; give it a value, which may be null, or discard it", fault.Quote(in.Name))
		}
	}
	all := make([]change.Cell, len(s.Columns))
	for _, name := range names {
		at, value := cells.Find(s.Columns, name), image[name]
		var text string
		switch {
		case at < 0 || bytes.Equal(value, []byte("null")):
		case json.Unmarshal(value, &text) != nil:
			all[at] = change.Cell(value)
		case s.Columns[at].Kind == change.Bytes:
			if all[at], err = base64.StdEncoding.DecodeString(text); err != nil {
				return nil, fmt.Errorf("%s is not in base64: %w", name, err)
			}
		default:
			all[at] = change.Cell(text)
		}
	}
	for _, cell := range all {
		row = change.AppendCell(row, cell)
	}
	return row, nil
}
