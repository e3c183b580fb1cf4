package transfer

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
)

// So many rejected records are in an attempt's log, and so many among its warnings.
const loggedRejects, warnedRejects = 100, 5

// records cleans and spells those of a fileSource, and accounts for the ones that go no further.
type records struct {
	*fileSource
	out      *batcher
	cleaner  clean.Cleaner
	spellers []speller
	file     *inputs.File
	failed   error
	warnings []string
	// sensitive has the fields whose values stay out of messages.
	sensitive     []string
	rejected      *disk.File // nil unless the flow wants them
	rejectedBytes int64
}

func newRecords(ctx context.Context, s *fileSource, out *batcher) (r *records, err error) {
	r = &records{fileSource: s, out: out, spellers: spellersOf(s.columns())}
	r.cleaner.Sink = r
	if r.sensitive, err = s.j.sensitiveFields(ctx); err != nil || s.rejects.Written == "" {
		return r, err
	}
	if r.rejected, err = scratchOf(s.j.Run)(); err == nil {
		err = r.list("file", "line", "column", "problem", "record")
	}
	return r, err
}

// Drop is part of clean.Sink.
func (r *records) Drop(_ *clean.Program, _ int, _ *column.Batch, rows []int32) {
	r.j.dropped += int64(len(rows))
}

// Fail is part of clean.Sink.
func (r *records) Fail(_ int, number int64, rule plan.Origin, f expr.Failure) {
	if r.sensitive != nil {
		f.Problem, f.Mend = withheld, ""
	}
	if r.failed == nil {
		r.failed = task.Final{Err: &fault.Error{Place: fault.Place{File: r.file.Name, Line: r.line(number)}, Problem: f.Problem + ", in " + rule.Text, Mend: f.Mend}}
	}
}

func (r *records) line(number int64) int64 {
	if l, ok := r.file.Table.(format.Locator); ok {
		number, _ = l.Locate(number)
	}
	return number
}

// readFile returns how many records an open file has.
func (r *records) readFile(ctx context.Context, f *inputs.File) (count int64, err error) {
	r.file, r.out.file = f, f.Name
	entry := r.program.Entry(f.Source)
	var total int64 // the line of the last row so far, if it looks like a total
	for cursor := f.Table.Cursor(); ctx.Err() == nil; {
		block, err := cursor.Next()
		if err != nil {
			return count, err
		} else if block == nil {
			if total > 0 {
				r.warnings = append(r.warnings, fmt.Sprintf("%s:%d: the last row looks like a total, and was taken as a record; set skip_footer: 1, or check it with trailer:", f.Name, total))
			}
			return count, r.out.flush()
		}
		count += int64(len(block.Bad) + len(block.Lines))
		for _, bad := range block.Bad {
			if err := r.reject(bad); err != nil {
				return count, err
			}
		}
		if b := &block.Batch; b.Len > 0 {
			kept := r.cleaner.Run(r.program, 0, b, r.cleaner.Enter(entry, b, 0, block.Lines))
			if total = 0; len(kept) > 0 && isTotal(b, int(kept[len(kept)-1])) {
				total = r.line(block.Lines[kept[len(kept)-1]])
			}
			if err := cmp.Or(r.failed, r.give(block, kept)); err != nil {
				return count, err
			}
		}
	}
	return count, context.Cause(ctx)
}

var totalLabel = regexp.MustCompile(`(?i)^((grand |sub ?)?totals?|sum|summe|gesamt|合计|总计|合計|總計)[:：]?$`)

func isTotal(b *column.Batch, row int) bool {
	return slices.ContainsFunc(b.Cols, func(v column.Vector) bool {
		return v.Type.Kind == column.Text && !v.IsNull(row) && totalLabel.MatchString(v.Texts[row])
	})
}

func (r *records) give(block *format.Block, kept []int32) error {
	vectors := block.Batch.Cols[:len(r.spellers)]
	var wide []int
	for c := range vectors {
		if vectors[c].Type.Kind == column.Integer && len(vectors[c].High) > 0 {
			wide = append(wide, c)
		}
	}
	for i := 0; i < len(kept) && r.failed == nil; i++ {
		at := int(kept[i])
		line := r.line(block.Lines[at])
		for _, c := range wide {
			if v := &vectors[c]; !v.IsNull(at) && !v.Number(at).IsInt64() {
				return task.Final{Err: &fault.Error{
					Place: fault.Place{File: r.file.Name, Line: line}, Problem: r.program.Side.Fields[c].Name + " is too large for an integer of 64 bits", Mend: "declare it as decimal(0), or as text",
				}}
			}
		}
		row := r.out.cells
		for c := range vectors {
			row = r.spellers[c].add(row, &vectors[c], at)
		}
		r.out.cells = row
		if err := r.out.endRow(line); err != nil {
			return err
		}
	}
	return nil
}

func (r *records) reject(bad format.BadRecord) error {
	e := *bad.Err
	isSensitive := func(f format.Field) bool {
		return strings.EqualFold(f.Column, bad.Heading) && slices.Contains(r.sensitive, strings.ToLower(f.Name))
	}
	if slices.ContainsFunc(r.file.Source.Fields, isSensitive) {
		e.Problem, e.Mend = "the sensitive column "+bad.Heading+" cannot be read as its type", "look at the line, and mend the cell or the field's type"
	}
	most := r.program.Side.MaxRejects
	if r.j.rejected++; r.j.rejected > most {
		if most > 0 {
			e.Problem += fmt.Sprintf(", and max_rejects allows only %d such records", most)
		}
		return task.Final{Err: &e}
	}
	if r.j.rejected <= loggedRejects {
		r.j.Log.Warn("rejected a record", "why", e.Error())
	}
	if r.j.rejected <= warnedRejects {
		r.warnings = append(r.warnings, "rejected "+e.Error())
	}
	if r.rejected == nil {
		return nil
	}
	return r.list(e.File, strconv.FormatInt(e.Line, 10), bad.Heading, bad.Err.Problem, bad.Text)
}

func (r *records) list(cells ...string) error {
	var line []byte
	for _, text := range cells {
		line = append(result.AppendText(line, text), ',')
	}
	n, err := r.rejected.Write(append(line[:len(line)-1], '\n'))
	r.rejectedBytes += int64(n)
	return err
}

// finish publishes the rejected records before the others are committed, so that none is ever lost.
func (r *records) finish(ctx context.Context) error {
	if more := r.j.rejected - warnedRejects; more > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf("%d more records were rejected", more))
	}
	if r.j.Result.Warnings = append(r.j.Result.Warnings, r.warnings...); r.rejected == nil {
		return nil
	}
	to, hangUp, err := r.j.outbox(ctx, r.rejects, "")
	defer hangUp()
	if err != nil {
		return err
	}
	return to.Deliver(ctx, r.rejected, r.rejectedBytes)
}
