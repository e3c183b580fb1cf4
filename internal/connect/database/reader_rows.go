package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
)

// Rows visits those of a query that has so many columns, as they arrive. They are one snapshot. A value is the
// database's own text or bytes, or nil for a null, and lasts only during the call. Times with a zone are in UTC.
func (r *Reader) Rows(ctx context.Context, query string, args []string, columns int, visit func([][]byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if r.dialect == postgres {
		return r.postgresRows(ctx, query, args, visit)
	}
	if r.dialect == sqlite {
		query = untyped(query+"\n", columns)
	}
	// Only a prepared statement gets all the digits of MySQL's floats.
	statement, err := r.conn.PrepareContext(ctx, query)
	if err != nil {
		return r.failedAtRow(err)
	}
	defer func() { cancel(); _ = statement.Close() }() // ending ctx saves reading the rows that are left
	rows, err := statement.QueryContext(ctx, anys(args)...)
	if err != nil {
		return r.failedAtRow(err)
	}
	defer func() { cancel(); _ = rows.Close() }()
	types, err := rows.ColumnTypes()
	if err != nil {
		return r.failedAtRow(err)
	}
	values, targets := make([][]byte, len(types)), make([]any, len(types))
	for i, t := range types {
		targets[i] = &speller{into: &values[i], text: []byte{}, isZoned: strings.Contains(strings.ToUpper(t.DatabaseTypeName()), "TZ")}
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return r.failedAtRow(err)
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return r.failedAtRow(err)
	}
	return nil
}

func (r *Reader) failedAtRow(err error) error {
	if r.Discreet && !errors.Is(err, context.Canceled) {
		err = errors.New("its words are withheld, since the task touches sensitive columns")
	}
	return r.failed(err)
}

// speller takes a driver's value with no allocation.
type speller struct {
	into    *[]byte
	text    []byte
	isZoned bool
}

func (s *speller) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*s.into = nil
		return nil
	case []byte:
		s.text = append(s.text[:0], v...)
	case string:
		s.text = append(s.text[:0], v...)
	case int64:
		s.text = strconv.AppendInt(s.text[:0], v, 10)
	case time.Time:
		if s.isZoned {
			v = v.UTC()
		}
		s.text = v.AppendFormat(s.text[:0], "2006-01-02 15:04:05.999999999")
	default:
		s.text = fmt.Append(s.text[:0], v)
	}
	*s.into = s.text
	return nil
}

// postgresRows hands over the bytes of the server's messages.
func (r *Reader) postgresRows(ctx context.Context, query string, args []string, visit func([][]byte) error) error {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	return r.conn.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn().PgConn()
		result := conn.ExecParams(ctx, query, values, nil, nil, nil)
		for result.NextRow() {
			if err := visit(result.Values()); err != nil {
				_ = conn.Conn().Close() // which saves reading the rows that are left
				_, _ = result.Close()
				return err
			}
		}
		if _, err := result.Close(); err != nil {
			return r.failedAtRow(err)
		}
		return nil
	})
}
