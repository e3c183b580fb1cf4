package matching

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// batchRows is how many rows are worked on together, unless one key has more.
const batchRows = 512

// cleaned is what a stage of rules has made of a row. It lasts until the next batch.
type cleaned struct {
	id    uint64 // given
	print uint64 // of its cells; never 0, and its lowest bit is free
	time  int64  // unless the side goes by when rows come

	// With neither a record nor a problem, a rule has dropped it.
	record          string
	reason, problem string
	flags           uint8
	route           route // ahead
	note            string
}

func (c *cleaned) isDropped() bool { return c.record == "" && c.problem == "" }

// rules cleans one side's rows.
type rules struct {
	*plan.Side
	task    *task
	program *clean.Program
	entry   *clean.Entry
	typer   *typer
	zone    *time.Location // of its times
	dayEnd  int64          // from the midnight that a date starts with

	cleaner clean.Cleaner
	eval    expr.Evaluator
	keyer   row.Keyer
	encoder row.Encoder
	arena   column.Arena
	rows    []cleaned // by order, less 1
	some    []int32
	prints  []uint64
	ids     []uint64
}

func (t *task) newRules(side, mostRows int) (r *rules, err error) {
	s, program := t.plan.Sides[side], t.programs[side]
	r = &rules{Side: s, task: t, program: program, entry: program.Entry(&s.Live.Source), zone: zoneOf(t.plan.TimeZone)}
	if r.typer, err = newTyper(s, min(mostRows, program.MostRows())); err != nil {
		return nil, err
	}
	if calendar := s.Live.Options.Calendar; s.Time.Value != nil && s.Time.Value.Type.Kind == column.Date {
		r.zone, r.dayEnd = zoneOf(calendar.Business, calendar.Written), int64(calendar.CutOff)*60*column.Second
		if r.dayEnd <= column.Day/2 {
			r.dayEnd += column.Day
		}
	}
	r.cleaner.Sink = r
	return r, nil
}

func (r *rules) Drop(*clean.Program, int, *column.Batch, []int32) {}

func (r *rules) Fail(_ int, order int64, rule plan.Origin, f expr.Failure) {
	r.refuse(order, ruleFailed, spellFailure(rule, f))
}

func spellFailure(in plan.Origin, f expr.Failure) string {
	problem := fmt.Sprintf("%s, in `%s` (%s)", f.Problem, in.Text, in.Place)
	if f.Mend != "" {
		problem += "; " + f.Mend
	}
	return problem
}

func (r *rules) refuse(order int64, reason, problem string) {
	c := &r.rows[order-1]
	c.reason, c.problem = cmp.Or(c.reason, reason), cmp.Or(c.problem, problem)
}

// begin makes room for some rows, whose ids the caller gives.
func (r *rules) begin(n int) []cleaned {
	r.rows = column.Sized(r.rows, n)
	clear(r.rows)
	r.arena.Reset()
	r.eval.Reset()
	return r.rows
}

// read types images, and runs the rules before the first merge. It returns the rows that remain.
func (r *rules) read(images []image) (*column.Batch, []int32) {
	block := r.typer.read(images)
	for _, bad := range block.Bad {
		r.refuse(bad.Number, unreadable, bad.Err.Problem+"; "+bad.Err.Mend)
		r.rows[bad.Number-1].print = xxh3.HashString(string(images[bad.Number-1]))&^1 | 2
	}
	b := &block.Batch
	r.prints = column.Sized(r.prints, b.Len)
	clear(r.prints)
	fingerprint(r.prints, b, r.Live.Fields[:len(r.Live.Fields)-r.Live.Shown])
	for i, line := range block.Lines {
		r.rows[line-1].print = r.prints[i]&^1 | 2
	}
	rows := r.cleaner.Run(r.program, 0, b, r.cleaner.Enter(r.entry, b, 0, block.Lines))
	if r.Time.Value == nil {
		return b, rows
	}
	times := r.value(r.Time.Value, r.Time.Origin, "time", b, rows)
	for _, i := range rows {
		if times.IsNull(int(i)) {
			continue
		}
		at := times.Ints[i]
		if r.dayEnd != 0 {
			at = at*column.Day + r.dayEnd - 1
		}
		if r.zone != nil {
			at = column.InstantOf(at, r.zone)
		}
		r.rows[block.Lines[i]-1].time = at
	}
	return b, rows
}

// value refuses the rows on which an expression fails, and if it is named, those for which it is null.
func (r *rules) value(e *expr.Expr, at plan.Origin, needed string, b *column.Batch, rows []int32) *column.Vector {
	v := r.eval.Eval(e, expr.OneSide(r.Index, b), rows)
	if r.reportFailures(at, b); needed != "" {
		r.require(v, needed, at, b, rows)
	}
	return v
}

func (r *rules) reportFailures(at plan.Origin, b *column.Batch) {
	for _, f := range r.eval.Failures {
		r.Fail(r.Index, b.Cols[r.program.Order].Ints[f.Row], at, f)
	}
	r.eval.Failures = r.eval.Failures[:0]
}

func (r *rules) require(v *column.Vector, what string, at plan.Origin, b *column.Batch, rows []int32) {
	for i := 0; i < len(rows) && len(v.Nulls) > 0; i++ {
		if v.Nulls[rows[i]] {
			r.refuse(b.Cols[r.program.Order].Ints[rows[i]], unreadable, fmt.Sprintf("the %s (%s) is empty; have a rule set it for every row, or drop such rows", what, at.Text))
		}
	}
}

// finish packs the rows that a stage has left, and finds where they go next.
func (r *rules) finish(stage int, b *column.Batch, rows []int32) {
	orders, layout := b.Cols[r.program.Order].Ints, r.task.layouts[r.Index]
	if m := r.program.Stages[stage].Merge; m != nil {
		layout = m.Layout
		r.toMerge(r.task.merges[r.Index][stage], m, b, rows)
	} else {
		r.toPasses(b, rows)
	}
	for i, record := range r.encoder.Encode(layout, layout.Whole(), b, rows) {
		r.rows[orders[rows[i]]-1].record = record
	}
}

// toMerge gives a row that the merge does not concern a key of its own.
func (r *rules) toMerge(n *node, m *clean.Merge, b *column.Batch, rows []int32) {
	r.some = m.Entering(r.some[:0], b, rows)
	for _, slot := range m.Rule.Required {
		r.require(&b.Cols[slot], "amount", r.AmountAt, b, r.some)
	}
	keyed := r.keyer.Eval(&r.eval, m.Key, expr.OneSide(r.Index, b), r.some)
	r.reportFailures(m.Rule.Origin, b)
	keys := r.keyer.Keys()
	for _, i := range rows {
		c := &r.rows[b.Cols[r.program.Order].Ints[i]-1]
		hash := xxh3.Uint128{Lo: c.id}
		if len(keyed) > 0 && keyed[0] == i {
			hash, keyed, keys = xxh3.HashString128(keys[0]), keyed[1:], keys[1:]
		}
		room := binary.LittleEndian.AppendUint64(hop{n.number, hash.Lo}.append(r.arena.Alloc(hopBytes + 8)[:0]), hash.Hi)
		c.route, c.note = route(column.String(room[:hopBytes])), column.String(room[hopBytes:])
	}
}

func (r *rules) toPasses(b *column.Batch, rows []int32) {
	if r.Amount != nil {
		r.value(r.Amount, r.AmountAt, "amount", b, rows)
	}
	if r.Currency != nil {
		r.value(r.Currency, r.CurrencyAt, "", b, rows)
	}
	orders := b.Cols[r.program.Order].Ints
	r.ids = column.Sized(r.ids, b.Len)
	for _, i := range rows {
		r.ids[i] = r.rows[orders[i]-1].id
	}
	ways := r.task.route(r.Index, b, rows, r.ids, true)
	for _, i := range rows {
		c := &r.rows[orders[i]-1]
		if c.route, c.flags = route(r.arena.Keep(ways[i].hops)), ways[i].flags; r.program.HasOptional() && !b.Cols[r.program.Optional].IsNull(int(i)) {
			c.flags |= isOptional
		}
	}
}

// alone cleans one image as if no row shared its keys. The batch is nil unless the row gets through.
func (r *rules) alone(i image) (*cleaned, *column.Batch) {
	c := &r.begin(1)[0]
	b, rows := r.read([]image{i})
	for stage := 1; stage < len(r.program.Stages) && len(rows) > 0; stage++ {
		// Each run ends the life of the text that the last one computed.
		for slot := range b.Cols {
			if texts := b.Cols[slot].Texts; len(texts) > 0 {
				texts[0] = r.arena.Clone(texts[0])
			}
		}
		rows = r.cleaner.Run(r.program, stage, b, rows)
	}
	if len(rows) == 0 || c.problem != "" {
		return c, nil
	}
	return c, b
}
