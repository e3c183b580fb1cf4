package plan

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/summary"
)

// tableKeys say where a lookup or a list of days is, and how to read it.
var tableKeys = slices.Concat([]string{"from", "connection"}, readingKeys, []string{"marker", "checksum", "parts", "where"})

// tableFiles are files that are read with the plan. They are described as a side's are.
type tableFiles struct {
	*sideScope
	where *expr.Expr // nil keeps every row
}

// takeRow is given each row that is kept. The batch has the table's fields, and does not last.
type takeRow func(b *column.Batch, r int, at fault.Place) *fault.Error

func (l *loader) describeTable(name string, m *settings) *tableFiles {
	t := &tableFiles{sideScope: &sideScope{loader: l, side: &Side{Name: name}, slots: map[string]int{}, folded: map[string]int{}}}
	t.readSources(m)
	for i, source := range t.side.Sources {
		if !source.IsDated {
			t.side.Sources[i].Dir = filepath.Dir(l.path)
		}
		if source.Query != "" || source.Wait > 0 {
			l.fail(source.Place, "a table is read with the plan, from files that are already there", "remove query: and wait:")
		} else if location.Masked(source.Path) != source.Path {
			l.fail(fault.Place{File: l.path}, fmt.Sprintf("the URL on line %d holds a token, and a table's may not", source.Place.Line), "put it in a named connection")
		}
	}
	l.tableSources = append(l.tableSources, t.side.Sources...)
	if n := m.get("where"); l.text(n, "where") != "" {
		if parsed, err := expr.Parse(n.text); l.report(n, err) {
			l.warnOfSlips(n, parsed)
			e, errs := checkCondition(parsed, t)
			l.report(n, errs...)
			t.where = e
		}
	}
	return t
}

// Field resolves a name in a table's where.
func (t *tableFiles) Field(qualifier, name string) (side, slot int, typ column.Type, err *expr.Error) {
	if qualifier != "" && qualifier != t.side.Name {
		return 0, noSlot, typ, &expr.Error{Problem: "a table's where reads only its own fields", Mend: "leave out " + fault.Quote(qualifier+".")}
	}
	if slot = t.slotOf(name); slot >= 0 {
		return 0, slot, t.side.Fields[slot].Type, nil
	}
	if !t.open {
		err = t.noField(name)
	}
	return 0, noSlot, typ, err
}

func (t *tableFiles) slotOf(name string) int { return slices.Index(t.names, name) }

func (t *tableFiles) noField(name string) *expr.Error {
	return &expr.Error{Problem: fmt.Sprintf("%s has no field %s", t.side.Name, fault.Quote(name)), Mend: t.suggest(name, t.names, "list it under fields:")}
}

// readsData is false for a plan that is only being checked, or that will not run anyway.
func (l *loader) readsData() bool { return !l.args.Partial && l.errors.count == 0 }

// readRows reads the files, and reports whether it got to their end.
func (t *tableFiles) readRows(take takeRow) bool {
	ctx, session := context.Background(), location.Session{Resolver: t.args.Resolver, Scratch: disk.Temporary}
	defer session.Close()
	for i := range t.side.Sources {
		source := &t.side.Sources[i]
		items, err := session.Find(ctx, &source.Request)
		for i := 0; err == nil && i < len(items); i++ {
			err = t.readFile(ctx, source, items[i], take)
		}
		if err = cmp.Or(err, location.RefuseGaps(items)); err != nil {
			t.failWith(source.Place, err)
			return false
		}
	}
	return true
}

func (t *tableFiles) readFile(ctx context.Context, source *Source, item *location.Item, take takeRow) error {
	file, err := item.Open(ctx)
	if err != nil {
		return err
	}
	table, err := reader.Open(format.Input{File: file, Name: item.Name, Fields: source.Fields, Options: source.Options, Scratch: disk.Temporary}, delimited.Tuning{})
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }() // it was only read
	place := func(line int64) fault.Place {
		if locator, ok := table.(format.Locator); ok {
			line, _ = locator.Locate(line)
		}
		return fault.Place{File: item.Name, Line: line}
	}
	var eval expr.Evaluator
	var records int64
	for cursor := table.Cursor(); ; eval.Reset() {
		block, err := cursor.Next()
		if err != nil {
			return err
		} else if block == nil {
			break
		} else if len(block.Bad) > 0 {
			return block.Bad[0].Err
		}
		records += int64(len(block.Lines))
		b, rows := t.kept(&eval, source, &block.Batch)
		if len(eval.Failures) > 0 {
			f := eval.Failures[0]
			return &fault.Error{Place: place(block.Lines[f.Row]), Problem: f.Problem + ", in " + t.side.Name, Mend: f.Mend}
		}
		for _, r := range rows {
			if err := take(b, int(r), place(block.Lines[r])); err != nil {
				return err
			}
		}
	}
	stats := table.Stats()
	if stats.Err != nil {
		return stats.Err
	}
	for _, warning := range stats.Warnings {
		t.warn(source.Place, warning, "")
	}
	t.tables = append(t.tables, summary.Table{Name: t.side.Name, File: item.Name, Records: records, Digest: stats.Digest})
	return nil
}

// kept gives one file's batch the table's fields and types, and returns the rows that meet the where.
func (t *tableFiles) kept(eval *expr.Evaluator, source *Source, read *column.Batch) (*column.Batch, []int32) {
	b, rows := new(column.Batch), column.AllRows(nil, read.Len)
	b.Shape(read.Len, len(t.names))
	for slot, f := range t.side.Fields {
		b.Cols[slot].ResetNull(f.Type, read.Len)
	}
	for _, f := range source.Fields {
		b.Cols[f.Slot] = *eval.Eval(expr.Widen(expr.FieldRef("", f.Name, 0, f.Slot, f.Type), b.Cols[f.Slot].Type), expr.Input{read}, rows)
	}
	if t.where != nil {
		rows = eval.Filter(t.where, expr.Input{b}, rows)
	}
	return b, rows
}

// failWith reports errors that have their own places and causes.
func (l *loader) failWith(fallback fault.Place, err error) {
	list := fault.In(err)
	if list == nil {
		list = fault.List{{Place: fallback, Problem: err.Error(), Cause: err}}
	}
	for _, e := range list {
		l.errors.keep(*e)
	}
}
