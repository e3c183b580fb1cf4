package plan

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/fault"
)

// thawing is a frozen plan being loaded. The loader asks it for whatever it would read from files.
type thawing struct {
	frozen
	rows *bufio.Reader
	err  error // the first in reading rows
}

// Thaw returns a frozen plan as it was, reaching no file, server or secret. Its sides cannot be read, and it writes nothing back.
func Thaw(r io.Reader) (*Plan, error) {
	t := &thawing{rows: bufio.NewReader(r)}
	if err := t.readHead(); err != nil {
		return nil, err
	}
	nothing := &connect.Resolver{Allow: func(connect.Access) error { return errors.New("a plan from the books reads only what they kept") }}
	l := newLoader(t.File, Args{Date: t.Date, Set: t.Set, Partition: t.Partition, Resolver: nothing})
	l.thawing = t
	p, err := l.load([]byte(t.Text))
	if t.err != nil {
		return nil, damaged(t.err)
	} else if err != nil {
		return nil, err
	}
	switch _, err := t.rows.ReadByte(); {
	case err == nil || len(t.Lookups) > 0:
		return nil, damaged(errors.New("it has more rows than its lookups"))
	case !errors.Is(err, io.EOF):
		return nil, damaged(err)
	}
	if p.WriteBack != nil {
		p.WroteTo = p.WriteBack.Table
	}
	p.Digest, p.Tables, p.WriteBack = t.Digest, t.Tables, nil
	return p, nil
}

func damaged(cause error) error {
	return &fault.Error{Problem: "the plan that the books kept cannot be read: " + cause.Error(), Mend: "restore the books from a backup", Cause: cause}
}

func (t *thawing) readHead() error {
	title, err := t.rows.ReadSlice('\n')
	if err != nil {
		return damaged(err)
	}
	var version int
	if _, err := fmt.Sscanf(string(title), frozenTitle, &version); err != nil || version < 1 {
		return damaged(errors.New("it is not a plan"))
	}
	if version > frozenVersion {
		return &fault.Error{Problem: fmt.Sprintf("a newer version of tieout kept this plan, in format %d", version), Mend: "upgrade tieout"}
	}
	head, err := t.rows.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(head, &t.frozen)
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

func (t *thawing) addDays(c calendarDays) {
	for _, day := range t.Calendars[c.name].Holidays {
		c.worked[day] = false
	}
	for _, day := range t.Calendars[c.name].Workdays {
		c.worked[day] = true
	}
}

// fill gives the next lookup its rows, and reports whether it got to their end.
func (t *thawing) fill(table *keyed.Table, take takeRow) bool {
	if t.err == nil {
		t.err = t.readRows(table, take)
	}
	return t.err == nil
}

func (t *thawing) readRows(table *keyed.Table, take takeRow) error {
	if len(t.Lookups) == 0 || t.Lookups[0].Name != table.Name || !slices.Equal(t.Lookups[0].Types, spellTypes(table)) {
		return fmt.Errorf("it lacks the lookup %s as the plan describes it", fault.Quote(table.Name))
	}
	files := t.Lookups[0].Files
	t.Lookups = t.Lookups[1:]
	var b column.Batch
	b.Shape(1, len(table.Types))
	for _, f := range files {
		for range f.Rows {
			text, err := t.rows.ReadString('\n')
			if err != nil {
				return fmt.Errorf("in the lookup %s: %w", fault.Quote(table.Name), err)
			}
			line, ok := parseFrozenRow(text[:len(text)-1], table.Types, &b)
			if !ok {
				return fmt.Errorf("the lookup %s has the row %s", fault.Quote(table.Name), fault.Quote(text))
			}
			if err := take(&b, 0, fault.Place{File: f.File, Line: line}); err != nil {
				return err
			}
		}
	}
	return nil
}

func parseFrozenRow(text string, types []column.Type, into *column.Batch) (line int64, ok bool) {
	cell, rest, more := strings.Cut(text, "\t")
	line, err := strconv.ParseInt(cell, 10, 64)
	for field, typ := range types {
		if err != nil || !more {
			return 0, false
		}
		cell, rest, more = strings.Cut(rest, "\t")
		var v column.Value
		switch {
		case cell == "":
			v.Null = true
		case typ.Kind == column.Text:
			v.Text, err = strconv.Unquote(cell)
		default:
			v.Number, err = column.ParseNumber(cell, 0)
		}
		into.Cols[field].Reset(typ, 1)
		into.Cols[field].Set(0, v)
	}
	return line, err == nil && !more
}
