package sqlcopy

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// unfit also makes sure that a number, which is sent without quotes, is nothing else.
func (mysql) unfit(f *field, value []byte) string {
	switch f.Kind {
	case change.Integer, change.Decimal, change.Float:
		if !isNumber(value) {
			return "MySQL has no such number"
		}
		if f.base == "year" && len(value) != 4 && string(value) != "0" {
			return "it would be given a century"
		}
	case change.Date, change.Time, change.Timestamp, change.Instant:
		if bytes.ContainsFunc(value, func(r rune) bool { return r > ':' }) {
			return "MySQL has no such date or time"
		}
	}
	return ""
}

func isNumber(text []byte) bool {
	for i, b := range text {
		signed := (b == '-' || b == '+') && (i == 0 || text[i-1] == 'e')
		if !signed && (b < '0' || b > '9') && b != '.' && (b != 'e' || i == 0) {
			return false
		}
	}
	return len(text) > 0 && '0' <= text[len(text)-1] && text[len(text)-1] <= '9'
}

// appendLiteral relies on the session's character set and sql_mode. A number in quotes would be compared as a float.
func appendLiteral(dst []byte, f *field, value change.Cell) []byte {
	switch {
	case value == nil:
		return append(dst, "null"...)
	case f.Kind == change.Bytes:
		return append(hex.AppendEncode(append(dst, "x'"...), value), '\'')
	case f.Kind == change.Integer, f.Kind == change.Decimal, f.Kind == change.Float:
		return append(dst, value...)
	}
	return appendQuoted(dst, '\'', value)
}

func (mysql) store(ctx context.Context, q querier, p *plan, rows sink.Step) error {
	statement := []byte("insert into " + p.quoted + " (" + list(p.written, quoted) + ") values ")
	for _, row := range rows {
		p.load(row, true)
		separator := byte('(')
		for _, f := range p.written {
			value, err := p.value(row, f)
			if err != nil {
				return err
			}
			statement, separator = append(statement, separator), ','
			var unfit string
			if f.Kind != change.JSON || value == nil {
				statement = appendLiteral(statement, f, value)
			} else if statement, unfit = appendDocument(statement, value); unfit != "" {
				return p.refuse(row, f, value, "MySQL would round "+fault.Quote(unfit))
			}
		}
		statement = append(statement, "),"...)
	}
	if statement = statement[:len(statement)-1]; !p.guarded {
		set := p.assignments("values(%s)")
		if set == "" {
			set = p.identity[0].quoted + " = " + p.identity[0].quoted
		}
		statement = append(append(statement, " on duplicate key update "...), set...)
	}
	_, err := q.ExecContext(ctx, string(statement))
	return err
}

// matchedAtOnce keeps a condition small enough for the optimizer to use the key.
func (mysql) matchedAtOnce() int { return 500 }

// match gives a list of rows where it can, which the server searches quickly. But in a list the values
// may not be converted to their columns' types, and MariaDB reads the whole table for a list of one.
func (mysql) match(p *plan, rows sink.Step) (string, []any, error) {
	listed := len(rows) > 1 && !slices.ContainsFunc(p.identity, func(f *field) bool {
		return f.loose || f.Kind != change.Bytes && f.Kind != change.Integer && (f.Kind != change.Text || f.bytes == 0)
	})
	condition, betweenRows, betweenValues, end := []byte("("), ") or (", " and ", ")"
	if listed {
		condition, betweenRows, betweenValues, end = []byte("("+list(p.identity, quoted)+") in (("), "),(", ",", "))"
	}
	for n, row := range rows {
		if p.load(row, false); n > 0 {
			condition = append(condition, betweenRows...)
		}
		for i, f := range p.identity {
			value, err := p.value(row, f)
			if err != nil {
				return "", nil, err
			}
			if i > 0 {
				condition = append(condition, betweenValues...)
			}
			if !listed {
				condition = append(append(condition, f.quoted...), " = "...)
			}
			if condition = appendLiteral(condition, f, value); f.loose {
				condition = append(append(append(condition, " and cast(convert("...), f.quoted...), " using utf8mb4) as binary) = "...)
				condition = appendLiteral(condition, f, value)
			}
		}
	}
	return string(append(condition, end...)), nil, nil
}

// blame finds a column's name in the server's words, where it ends as 'name', 'table.name' or `table`.`name`.
func (mysql) blame(_ context.Context, _ querier, p *plan, _ *change.Change, refusal error) string {
	words := strings.ToLower(refusal.Error())
	at := strings.LastIndex(words, " column ")
	for _, f := range p.written {
		name := strings.ToLower(f.Name)
		for _, form := range []string{"'" + name + "'", "." + name + "'", ".`" + name + "` "} {
			if at >= 0 && strings.Contains(words[at:], form) {
				return f.from.Name
			}
		}
	}
	return ""
}
