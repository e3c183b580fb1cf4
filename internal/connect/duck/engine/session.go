//go:build cgo

package engine

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/duck"
)

// replyBytes is where one reply's rows end.
const replyBytes = 256 << 10

// wantOfRoom tells, among the appender's errors, those that are of memory or the disk and not of the rows.
var wantOfRoom = regexp.MustCompile(`^Failed to append: (?i:(failed to|could not) (allocate|pin|offload|write|open|fsync)|interrupted)`)

type session struct {
	*owner
	conn  *sql.Conn
	out   *gob.Encoder
	end   context.CancelFunc
	ended chan struct{}
}

func (o *owner) serve(ctx context.Context, client net.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer o.claims.drop(client)
	context.AfterFunc(ctx, func() { _ = client.Close() })
	conn, err := o.db.Conn(ctx)
	if err != nil {
		return
	}
	s := &session{owner: o, conn: conn, out: gob.NewEncoder(client), end: end, ended: make(chan struct{})}
	defer close(s.ended)
	defer func() { _ = conn.Close() }()

	// Reading goes on during a statement, so that a client that has gone interrupts it.
	requests := make(chan *duck.Request)
	go func() {
		defer close(requests)
		defer end()
		for in := gob.NewDecoder(client); ; {
			r := new(duck.Request)
			if in.Decode(r) != nil {
				return
			}
			select {
			case requests <- r:
			case <-ctx.Done():
				return
			}
		}
	}()
	for r := range requests {
		if o.Confined && r.Claim != 0 && !o.claims.change(client, r.Claim) {
			return
		}
		var reply duck.Reply
		if err := s.do(ctx, r, &reply); err != nil {
			reply = duck.Reply{Err: refusalOf(err)}
		}
		if s.out.Encode(&reply) != nil {
			return
		}
	}
}

func refusalOf(err error) *duck.Error {
	refusal, ok := errors.AsType[*duckdb.Error](err)
	if !ok {
		return &duck.Error{Message: err.Error()}
	}
	if refusal.Type == duckdb.ErrorTypeFatal || refusal.Type == duckdb.ErrorTypeInternal { // it takes no more statements
		die(refusal.Msg)
	}
	message, _, _ := strings.Cut(refusal.Msg, "\n\nLINE ") // the statement is seldom as a person wrote it
	class, _, classed := strings.Cut(message, " Error: ")
	if !classed && strings.HasPrefix(message, "Failed to append") && !wantOfRoom.MatchString(message) {
		class = "Appender"
	}
	return &duck.Error{Class: class, Message: message}
}

func (s *session) do(ctx context.Context, r *duck.Request, reply *duck.Reply) error {
	switch {
	case r.Format != duck.Format:
		return errors.New("another release of Tieout owns the file")
	case r.Patient:
		return s.await(ctx, r.Lock)
	case r.Lock != "":
		s.seize(r.Lock)
		return nil
	case r.SQL == "":
		return nil
	case r.Query:
		return s.query(ctx, r, reply)
	case r.Rows != nil:
		return s.conn.Raw(func(raw any) error { return appendRows(ctx, raw.(driver.Conn), r.SQL, r.Rows) })
	}
	result, err := s.conn.ExecContext(ctx, r.SQL, r.Args...)
	if err == nil {
		reply.Affected, err = result.RowsAffected()
	}
	return err
}

func (s *session) seize(lock string) {
	s.mu.Lock()
	holder := s.locks[lock]
	s.locks[lock] = s
	s.mu.Unlock()
	if holder != nil && holder != s {
		holder.end()
		<-holder.ended
	}
}

func (s *session) query(ctx context.Context, r *duck.Request, reply *duck.Reply) error {
	rows, err := s.conn.QueryContext(ctx, r.SQL, r.Args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	if reply.Columns, err = rows.Columns(); err != nil {
		return err
	}
	values, into := make([]any, len(reply.Columns)), make([]any, len(reply.Columns))
	for i := range into {
		into[i] = &values[i]
	}
	text := []byte{}
	for rows.Next() {
		if len(reply.Rows.Packed) >= replyBytes {
			reply.More = true
			if err := s.out.Encode(reply); err != nil {
				return err
			}
			*reply = duck.Reply{Rows: duck.Rows{Packed: reply.Rows.Packed[:0]}}
		}
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for _, value := range values {
			switch value := value.(type) {
			case nil:
				reply.Rows.Add(nil)
				continue
			case string:
				text = append(text[:0], value...)
			case []byte:
				text = append(text[:0], value...)
			default:
				text = fmt.Append(text[:0], value)
			}
			reply.Rows.Add(text)
		}
	}
	return rows.Err()
}

func appendRows(ctx context.Context, conn driver.Conn, statement string, rows *duck.Rows) (err error) {
	types := make([]duckdb.TypeInfo, len(rows.Binary))
	for i, binary := range rows.Binary {
		kind := duckdb.TYPE_VARCHAR
		if binary {
			kind = duckdb.TYPE_BLOB
		}
		if types[i], err = duckdb.NewTypeInfo(kind); err != nil {
			return err
		}
	}
	appender, err := duckdb.NewQueryAppender(conn, statement, "", types, nil)
	if err != nil {
		return err
	}
	for row := make([]driver.Value, len(types)); err == nil && len(rows.Packed) > 0; err = appender.AppendRow(row...) {
		for i := range row {
			switch value := rows.Take(); {
			case value == nil:
				row[i] = nil
			case rows.Binary[i]:
				row[i] = value
			default:
				row[i] = column.String(value)
			}
		}
	}
	return errors.Join(err, appender.CloseWithCancel(ctx))
}
