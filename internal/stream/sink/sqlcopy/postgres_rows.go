package sqlcopy

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

func (postgres) unfit(f *field, value []byte) string {
	switch {
	case f.Kind != change.Bytes && bytes.IndexByte(value, 0) >= 0:
		return "PostgreSQL's text cannot hold the character NUL"
	case f.base == "money":
		return "that type rounds by the server's locale"
	}
	return ""
}

// arrays returns an array of text for each field, so that one short statement takes any number of rows.
func (postgres) arrays(p *plan, fields []*field, rows sink.Step, whole bool) (args []any, err error) {
	arrays := make([][]byte, len(fields))
	for _, row := range rows {
		p.load(row, whole)
		for i, f := range fields {
			value, err := p.value(row, f)
			if err != nil {
				return nil, err
			}
			switch array := append(arrays[i], ','); {
			case value == nil:
				arrays[i] = append(array, "NULL"...)
			case f.Kind == change.Bytes:
				arrays[i] = append(hex.AppendEncode(append(array, `"\\x`...), value), '"')
			default:
				arrays[i] = appendQuoted(array, '"', value)
			}
		}
	}
	for _, array := range arrays {
		array[0] = '{'
		args = append(args, string(append(array, '}')))
	}
	return args, nil
}

// appendQuoted adds a value between quotes, with a backslash before each of those and each backslash.
func appendQuoted(dst []byte, quote byte, value []byte) []byte {
	dst = append(dst, quote)
	from := 0
	for i, b := range value {
		if b == quote || b == '\\' {
			dst, from = append(append(dst, value[from:i]...), '\\'), i
		}
	}
	return append(append(dst, value[from:]...), quote)
}

// unnested selects the rows of arrays. It casts to types without their lengths, since a cast to one with a length cuts in silence.
func unnested(fields []*field) string {
	return "select " + list(fields, func(i int, f *field) string { return fmt.Sprintf("v%d::%s", i, f.base) }) +
		" from unnest(" + list(fields, func(i int, _ *field) string { return fmt.Sprintf("$%d::text[]", i+1) }) +
		") as given (" + list(fields, func(i int, _ *field) string { return fmt.Sprint("v", i) }) + ")"
}

func (d postgres) store(ctx context.Context, q querier, p *plan, rows sink.Step) error {
	args, err := d.arrays(p, p.written, rows, true)
	if err != nil {
		return err
	}
	statement := "insert into " + p.quoted + " (" + list(p.written, quoted) + ") overriding system value " + unnested(p.written)
	if set, conflict := p.assignments("excluded.%s"), " on conflict ("+list(p.identity, quoted)+") do "; !p.guarded && set == "" {
		statement += conflict + "nothing"
	} else if !p.guarded {
		statement += conflict + "update set " + set
	}
	_, err = q.ExecContext(ctx, statement, args...)
	return err
}

func (postgres) matchedAtOnce() int { return 10_000 }

func (d postgres) match(p *plan, rows sink.Step) (string, []any, error) {
	args, err := d.arrays(p, p.identity, rows, false)
	condition := "(" + list(p.identity, quoted) + ") in (" + unnested(p.identity) + ")"
	for _, f := range p.identity {
		if f.loose {
			exact := list(p.identity, func(_ int, f *field) string {
				if f.loose {
					return f.quoted + `::text collate "C"`
				}
				return f.quoted
			})
			return condition + " and (" + exact + ") in (" + unnested(p.identity) + ")", args, err
		}
	}
	return condition, args, err
}

// blame casts each value in turn, since the server does not say which of them failed.
func (d postgres) blame(ctx context.Context, q querier, p *plan, row *change.Change, _ error) string {
	fields, whole := p.written, row.Op != change.Delete
	if !whole {
		fields = p.identity
	}
	args, _ := d.arrays(p, fields, sink.Step{row}, whole)
	for i, arg := range args {
		if _, err := q.ExecContext(ctx, "select (($1::text[])[1])::"+fields[i].declared, arg); err != nil {
			if d.classify(err) != ofData {
				break
			}
			return fields[i].from.Name
		}
	}
	return ""
}
