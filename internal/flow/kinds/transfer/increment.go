package transfer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// increment says that a move takes only the rows whose value in a column is near the highest so far, or above it.
type increment struct {
	by name
	// The overlap is a length of time for a date or a time, and a count for a number.
	time  time.Duration
	count int64
}

func readIncrement(s *task.Source, n *plan.Node) *increment {
	if n == nil {
		return nil
	}
	m := s.Settings(n, "incremental", "by", "overlap")
	by := s.Needed(m, "by", "name a column that rises with every change, as in by: updated_at")
	if by == nil {
		return nil
	}
	i, overlap := &increment{by: name{s.Label(by, "by"), s.Place(by)}}, m.Get("overlap")
	if _, err := strconv.ParseInt(s.Label(overlap, "overlap"), 10, 64); err == nil {
		i.count = s.Count(overlap, "overlap", 0, 1<<62)
	} else {
		i.time = s.Duration(m, "overlap", 0, 3660*24*time.Hour, 0)
	}
	return i
}

const positionFormat = 1

// positions are stored with the rows. The partitions of a flow may all write by key into one table, so each has its own.
type positions struct {
	Format int                 `json:"format"`
	Parts  map[string]position `json:"parts"`
}

type position struct {
	// Of is the digest of all that decides which rows and columns are taken. Under another, all the rows are read again.
	Of string `json:"of"`
	At string `json:"at,omitempty"`
}

// cursor follows the rising column through one reading.
type cursor struct {
	stored positions
	of     string
	column int
	kind   column.Type
	// floor is the least value that is wanted. No value above ceiling becomes the position, or it would hide all later changes.
	floor, ceiling, highest column.Value
	// now is the least value that a later change can have, and so the most that the position may be.
	now   column.Value
	ahead int64
	row   []change.Cell
}

func (j *job) newCursor(columns []change.Column, protections [][]task.Protection, of, stored string) (*cursor, error) {
	by, none := j.increment.by, column.Value{Null: true}
	at, e := find(columns, by, "the source")
	if e != nil {
		return nil, e
	}
	c := &cursor{of: of, column: at, kind: cells.TypeOf(columns[at]), floor: none, ceiling: none, highest: none, now: none, row: make([]change.Cell, len(columns))}
	var overlap column.Int128
	earliest, latest := j.Began.UnixMicro(), j.Began.Add(time.Hour).UnixMicro()
	if columns[at].Kind != change.Instant { // the clock may be that of any zone
		earliest, latest = earliest-(12*time.Hour).Microseconds(), latest+(14*time.Hour).Microseconds()
	}
	switch i := j.increment; {
	case protections[at] != nil:
		return nil, &fault.Error{Place: by.at, Problem: by.text + " is sensitive, and a position is stored and shown as it is", Mend: "choose another column"}
	case c.kind.IsNumber() && i.time == 0:
		overlap, _ = column.Int(i.count).Shift(int(c.kind.Scale))
	case c.kind.Kind == column.Timestamp && i.count == 0:
		overlap, c.ceiling = column.Int(i.time.Microseconds()), column.Value{Number: column.Int(latest)}
		c.now = column.Value{Number: column.Int(earliest)}
	case c.kind.Kind == column.Date && i.count == 0:
		overlap, c.ceiling = column.Int((i.time.Microseconds()+column.Day-1)/column.Day), column.Value{Number: column.Int(column.DayOf(latest))}
		c.now = column.Value{Number: column.Int(column.DayOf(earliest))}
	default:
		return nil, &fault.Error{
			Place: by.at, Problem: fmt.Sprintf("%s is of the kind %s, by which this sync cannot go on", by.text, columns[at].Kind),
			Mend: "choose a date or a time, with an overlap such as 10m, or a number, with one such as 1000",
		}
	}
	c.stored = positions{positionFormat, map[string]position{}}
	if stored != "" && (json.Unmarshal([]byte(stored), &c.stored) != nil || c.stored.Format != positionFormat || c.stored.Parts == nil) {
		return nil, &fault.Error{Place: by.at, Problem: "the stored position is damaged, or a later release wrote it", Mend: "upgrade Tieout"}
	}
	last := c.stored.Parts[j.Partition]
	if v, err := cells.Parse([]byte(last.At), c.kind); last.Of == c.of && err == nil && !v.Null {
		c.highest, c.floor = v, column.Value{Number: v.Number.Sub(overlap)}
	} else if last.Of != "" && last.Of != c.of {
		j.Log.Info("the source, its columns, the filter, the mapping or what is sensitive has changed, so all the rows are read")
	}
	return c, nil
}

// definition returns the digest for a position's Of.
func (j *job) definition(columns []change.Column, given [][]task.Protection, wanted map[string]task.Protection) string {
	formulas, values := slices.Concat(j.where, j.mapping), valuesOf(j.Run)
	parts := []any{columns, j.increment.by.text}
	// Rows that were written masked, or in the clear, must not stay so after the rules have changed.
	for i, c := range columns {
		if j.leavesDatabase() && slices.ContainsFunc(given[i], masks) {
			parts = append(parts, "masked "+c.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[name].Seal != nil {
			parts = append(parts, "sealed "+name)
		}
	}
	for _, use := range j.from.footprint().Reads {
		parts = append(parts, use.Thing)
	}
	for _, f := range formulas {
		if parts = append(parts, f.name); f.e != nil {
			parts = append(parts, f.e.String())
		}
	}
	// A value in the mapping, such as the date of loading, does not change which rows are taken.
	names := named(expr.Param, j.where...)
	switch from := j.from.(type) {
	case *databaseOrigin:
		if from.query != nil {
			parts = append(parts, from.text)
			for _, p := range from.query.Params {
				names = append(names, p.Name)
			}
		}
	case *hbaseOrigin:
		parts = append(parts, from.start.Fill(j.Run), from.stop.Fill(j.Run))
	default:
		parts = append(parts, j.Params)
	}
	for _, name := range names {
		parts = append(parts, values[name])
	}
	text, _ := json.Marshal(parts) // it holds only text and numbers
	return digest.Of(text)[:16]
}

func (c *cursor) bounds() []bound {
	if c.floor.Null {
		return nil
	}
	return []bound{{column: c.column, op: ">=", value: c.floor, of: c.kind, orNull: true}}
}

// advance drops the rows below the floor. It keeps one whose value is null, or is none that can be compared.
func (c *cursor) advance(b *batch) error {
	rest, size, kept := b.cells, 0, 0
	for _, line := range b.lines {
		start := rest
		for i := range c.row {
			c.row[i], rest = rest.Next()
		}
		switch v, err := cells.Parse(c.row[c.column], c.kind); {
		case err != nil || v.Null:
		case !c.floor.Null && v.Number.Less(c.floor.Number):
			continue
		case !c.ceiling.Null && c.ceiling.Number.Less(v.Number):
			c.ahead++
		case c.highest.Null || c.highest.Number.Less(v.Number):
			c.highest = v
		}
		size += copy(b.cells[size:], start[:len(start)-len(rest)])
		b.lines[kept], kept = line, kept+1
	}
	b.cells, b.lines = b.cells[:size], b.lines[:kept]
	return nil
}

// position returns what to store once all the rows are read, and the value for people.
func (c *cursor) position(j *job) (stored, value string) {
	if c.ahead > 0 {
		j.Result.Warnings = append(j.Result.Warnings, fmt.Sprintf("%s lies in the future in %d rows, which are read again each time", j.increment.by.text, c.ahead))
	}
	if !c.highest.Null && !c.now.Null && c.now.Number.Less(c.highest.Number) {
		c.highest = c.now
	}
	value = string(c.highest.Append(nil, c.kind))
	c.stored.Parts[j.Partition] = position{c.of, value}
	text, _ := json.Marshal(c.stored) // it holds only text and a number
	return string(text), value
}
