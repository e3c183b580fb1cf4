package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

// longestSocket is the longest path of a socket that every system takes.
const longestSocket = 100

// pingPatience keeps an owner that is stopped from hanging those who call on it.
const pingPatience = 10 * time.Second

// Seize ends the session that holds a lock, with its transaction, and holds the lock until this one ends.
func Seize(ctx context.Context, conn *sql.Conn, lock string) error {
	return conn.Raw(func(raw any) error {
		_, err := raw.(*session).call(ctx, &Request{Lock: lock})
		return err
	})
}

type connector struct{ db *DB }

func (connector) Driver() driver.Driver { return nil }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	socket := c.db.socket
	if len(socket) > longestSocket {
		near, err := os.MkdirTemp("", "tieout-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(near) }()
		if socket = filepath.Join(near, SocketName); os.Symlink(c.db.socket, socket) != nil {
			socket = c.db.socket
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, c.db.lost(err)
	}
	return &session{db: c.db, conn: conn, out: gob.NewEncoder(conn), in: gob.NewDecoder(conn)}, nil
}

func (db *DB) lost(err error) error {
	if db.child != nil {
		if how := db.child.epitaph(); how != "" {
			return errors.New("the process that owns the DuckDB file has ended: " + how)
		}
	}
	return fmt.Errorf("the process that owns the DuckDB file has hung up: %w", err)
}

// session is one connection to the owner. Closing it interrupts what it has asked for.
type session struct {
	db     *DB
	conn   net.Conn
	out    *gob.Encoder
	in     *gob.Decoder
	broken bool
}

// call sends a request, unless it is nil, and returns the next reply.
func (s *session) call(ctx context.Context, request *Request) (reply Reply, err error) {
	keep := context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	if request != nil {
		request.Format = Format
		err = s.out.Encode(request)
	}
	if err == nil {
		err = s.in.Decode(&reply)
	}
	kept := keep()
	switch s.broken = s.broken || err != nil || !kept; {
	case !kept:
		return reply, context.Cause(ctx)
	case err != nil:
		return reply, s.db.lost(err)
	case reply.Err != nil:
		return reply, reply.Err
	}
	return reply, nil
}

func requestOf(statement string, args []driver.NamedValue) *Request {
	r := &Request{SQL: statement}
	for _, arg := range args {
		if rows, bulk := arg.Value.(*Rows); bulk {
			r.Rows = rows
		} else {
			r.Args = append(r.Args, arg.Value)
		}
	}
	return r
}

func (s *session) CheckNamedValue(arg *driver.NamedValue) error {
	if _, bulk := arg.Value.(*Rows); bulk {
		return nil
	}
	return driver.ErrSkip
}

func (s *session) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingPatience)
	defer cancel()
	_, err := s.call(ctx, &Request{})
	return err
}

func (s *session) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	reply, err := s.call(ctx, requestOf(statement, args))
	return driver.RowsAffected(reply.Affected), err
}

func (s *session) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	request := requestOf(query, args)
	request.Query = true
	reply, err := s.call(ctx, request)
	if err != nil {
		return nil, err
	}
	return &answer{ctx, s, reply.Columns, reply}, nil
}

func (s *session) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	begin := "begin transaction"
	if o.ReadOnly {
		begin += " read only"
	}
	_, err := s.call(ctx, &Request{SQL: begin})
	return transaction{ctx, s}, err
}

func (s *session) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (s *session) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (s *session) IsValid() bool                       { return !s.broken }
func (s *session) Close() error                        { return s.conn.Close() }

type transaction struct {
	ctx context.Context
	*session
}

func (t transaction) Commit() error {
	_, err := t.call(t.ctx, &Request{SQL: "commit"})
	return err
}

func (t transaction) Rollback() error {
	if t.broken {
		return nil
	}
	_, err := t.call(t.ctx, &Request{SQL: "rollback"})
	return err
}

type answer struct {
	ctx     context.Context
	session *session
	columns []string
	last    Reply
}

func (a *answer) Columns() []string { return a.columns }

func (a *answer) Next(into []driver.Value) (err error) {
	for len(a.last.Rows.Packed) == 0 {
		if !a.last.More {
			return io.EOF
		}
		if a.last, err = a.session.call(a.ctx, nil); err != nil {
			return err
		}
	}
	for i := range into {
		into[i] = nil
		if value := a.last.Rows.Take(); value != nil {
			into[i] = string(value)
		}
	}
	return nil
}

// Close gives up the session if rows are still on their way, since there may be any number.
func (a *answer) Close() error {
	if a.last.More {
		a.session.broken = true
		_ = a.session.Close()
	}
	return nil
}
