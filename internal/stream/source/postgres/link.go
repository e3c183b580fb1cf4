package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	reportEvery = 250 * time.Millisecond
	// epoch is the year 2000, from which the server counts microseconds.
	epoch = 946_684_800_000_000
)

// link is a replication connection that is streaming. One goroutine reads it, and another
// reports to the server, so that a receiver can block for as long as it likes.
type link struct {
	conn     net.Conn
	frontend *pgproto3.Frontend
	patience time.Duration

	interrupted atomic.Bool
	received    atomic.Uint64 // the end of the log, as of the last keepalive
	pinged      chan struct{}
	closing     chan struct{}
	reporter    sync.WaitGroup
}

func openLink(ctx context.Context, conn *pgconn.PgConn, command string, patience time.Duration) (*link, error) {
	if err := conn.SyncConn(ctx); err != nil {
		return nil, err
	}
	raw, err := conn.Hijack()
	if err != nil {
		return nil, err
	}
	l := &link{conn: raw.Conn, patience: patience, pinged: make(chan struct{}, 1), closing: make(chan struct{})}
	l.frontend = pgproto3.NewFrontend(l, l.conn)
	defer context.AfterFunc(ctx, l.interrupt)()
	l.frontend.SendQuery(&pgproto3.Query{String: command})
	for err = l.frontend.Flush(); err == nil; {
		var m pgproto3.BackendMessage
		m, err = l.receive()
		if _, streaming := m.(*pgproto3.CopyBothResponse); streaming {
			return l, nil
		}
	}
	l.close()
	return nil, err
}

// Read is the socket's, with a limit on silence. Each report asks for an answer, so a live server is never silent for long.
func (l *link) Read(p []byte) (int, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(l.patience)) // if that fails, so does the read
	if l.interrupted.Load() {
		return 0, context.Canceled
	}
	n, err := l.conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server has been silent for %v", l.patience)
	}
	return n, err
}

func (l *link) interrupt() {
	l.interrupted.Store(true)
	_ = l.conn.SetReadDeadline(time.Now())
}

func (l *link) receive() (pgproto3.BackendMessage, error) {
	m, err := l.frontend.Receive()
	switch m := m.(type) {
	case *pgproto3.ErrorResponse:
		return nil, pgconn.ErrorResponseToPgError(m)
	case *pgproto3.NoticeResponse:
		// From version 18 a missing publication is only a warning, and its changes are left out.
		if m.Code == wrongState && m.File == "pgoutput.c" {
			return nil, pgconn.ErrorResponseToPgError((*pgproto3.ErrorResponse)(m))
		}
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return nil, errors.New("the server is shutting down")
	}
	return m, err
}

// next returns a message of pgoutput, which is good until the next call.
func (l *link) next() ([]byte, error) {
	const dataHead, keepalive = 1 + 8 + 8 + 8, 1 + 8 + 8 + 1
	for !l.interrupted.Load() {
		m, err := l.receive()
		if err != nil {
			return nil, err
		}
		copied, ok := m.(*pgproto3.CopyData)
		switch {
		case !ok:
		case len(copied.Data) >= dataHead && copied.Data[0] == pglogrepl.XLogDataByteID:
			return copied.Data[dataHead:], nil
		case len(copied.Data) == keepalive && copied.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
			l.received.Store(binary.BigEndian.Uint64(copied.Data[1:]))
			if copied.Data[keepalive-1] != 0 {
				select {
				case l.pinged <- struct{}{}:
				default:
				}
			}
		default:
			return nil, nil // which is no message, as the decoder will say
		}
	}
	return nil, context.Canceled
}

// report tells the server what has been acknowledged, until the link is closed.
func (l *link) report(acked func() pglogrepl.LSN) {
	l.reporter.Go(func() {
		tick := time.NewTicker(min(reportEvery, l.patience/4))
		defer tick.Stop()
		var sent pglogrepl.LSN
		var at time.Time
		for open := true; open; {
			due := time.Since(at) >= l.patience/8
			select {
			case <-tick.C:
			case <-l.pinged:
				due = true
			case _, open = <-l.closing:
			}
			// A server that is shutting down waits until all is flushed, or else, if no flush
			// is reported, received. So each acknowledgement is reported once only.
			flushed := acked()
			if flushed <= sent {
				flushed = 0
			}
			if flushed == 0 && !due {
				continue
			}
			if _, err := l.conn.Write(status(pglogrepl.LSN(l.received.Load()), flushed)); err != nil {
				return // the reader finds out too
			}
			sent, at = max(sent, flushed), time.Now()
		}
	})
}

// status is a standby's report, which asks for an answer. The library's would take no flush to mean that all is flushed.
func status(received, flushed pglogrepl.LSN) []byte {
	body := []byte{pglogrepl.StandbyStatusUpdateByteID}
	for _, field := range []uint64{uint64(max(received, flushed)), uint64(flushed), uint64(flushed), uint64(time.Now().UnixMicro() - epoch)} {
		body = binary.BigEndian.AppendUint64(body, field)
	}
	message, _ := (&pgproto3.CopyData{Data: append(body, 1)}).Encode(nil) // it is not too long
	return message
}

// close gives the last report a moment to go.
func (l *link) close() {
	_ = l.conn.SetWriteDeadline(time.Now().Add(time.Second))
	close(l.closing)
	l.reporter.Wait()
	goodbye, _ := (&pgproto3.Terminate{}).Encode(nil)
	_, _ = l.conn.Write(goodbye)
	_ = l.conn.Close()
}
