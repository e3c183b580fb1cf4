package mysql

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	gomysql "github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// firstSilence is longer than usual, since a server sends no heartbeat while it looks for our place in a file.
	firstSilence = 2 * time.Minute
	dumpBuffer   = 64 << 10
	fullPacket   = 1<<24 - 1
)

// dump is the connection over which a server sends its log. Each event is one
// message, which Read streams out of the packets that it is cut into.
type dump struct {
	link
	in      *bufio.Reader
	left    int  // in this packet
	more    bool // another packet goes on with the message
	release func() bool
}

// link fails when the server is silent for too long. Time that we spend elsewhere does not count.
type link struct {
	net.Conn
	silence time.Duration
	failure error
}

func (l *link) Read(p []byte) (n int, err error) {
	if err = l.SetReadDeadline(time.Now().Add(l.silence)); err == nil {
		n, err = l.Conn.Read(p)
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the server closed the connection")
	}
	l.failure = err
	return n, err
}

// dump asks the server with an id for the transactions after a set.
func (s *server) dump(ctx context.Context, f *facts, id int64, after string) (*dump, error) {
	dial, cancel := context.WithTimeout(ctx, s.silence)
	defer cancel()
	raw, err := s.config.DialFunc(dial, "tcp", s.config.Addr)
	if err != nil {
		return nil, err
	}
	d := &dump{link: link{Conn: raw, silence: max(firstSilence, s.silence)}, release: context.AfterFunc(ctx, func() { _ = raw.Close() })}
	if err = raw.SetDeadline(time.Now().Add(s.silence)); err == nil {
		err = d.request(ctx, s, f, id, after)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	d.in = bufio.NewReaderSize(&d.link, dumpBuffer)
	return d, nil
}

func (d *dump) request(ctx context.Context, s *server, f *facts, id int64, after string) error {
	dialed := func(context.Context, string, string) (net.Conn, error) { return d.Conn, nil }
	conn, err := client.ConnectWithDialer(ctx, "tcp", s.config.Addr, s.config.User, s.config.Passwd, "", dialed, func(c *client.Conn) error {
		if s.config.TLS != nil && (f.encrypted || !s.config.AllowFallbackToPlaintext) {
			c.SetTLSConfig(s.config.TLS)
		}
		return nil
	})
	if err != nil {
		return err
	}
	result, err := conn.Execute("SELECT @@global.server_id")
	if err != nil {
		return err
	}
	if found, _ := result.GetInt(0, 0); found != id {
		return errors.New("its address leads to more than one server")
	}
	// To name any checksum says that we understand them. The timeout lets us pause while a large transaction is handed over.
	settings := fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = %[1]d, "+
		"@source_heartbeat_period = %[1]d, net_write_timeout = 3600", min(time.Second, s.silence/3).Nanoseconds())
	// A server drops a reader when another comes with the same id. Ids that people choose are low.
	own, le := rand.Uint32()|1<<31, binary.LittleEndian
	const firstEvent = 4
	packet := make([]byte, 4) // for its header
	if f.mariadb {
		settings += ", @mariadb_slave_capability = 4, @slave_gtid_strict_mode = 1, @slave_connect_state = '" + after + "'"
		packet = le.AppendUint32(le.AppendUint16(le.AppendUint32(append(packet, gomysql.COM_BINLOG_DUMP), firstEvent), 0), own)
	} else {
		set, err := gomysql.ParseMysqlGTIDSet(after)
		if err != nil {
			return err
		}
		packet = le.AppendUint32(le.AppendUint32(le.AppendUint16(append(packet, gomysql.COM_BINLOG_DUMP_GTID), 0), own), 0)
		packet = append(le.AppendUint32(le.AppendUint64(packet, firstEvent), uint32(len(set.Encode()))), set.Encode()...)
	}
	if _, err := conn.Execute(settings); err != nil {
		return err
	}
	conn.ResetSequence()
	d.Conn = conn.Conn.Conn // with TLS, if that was agreed
	return conn.WritePacket(packet)
}

func (d *dump) close() {
	d.release()
	_ = d.Close() // nothing is waiting to be sent
}

func (d *dump) nextPacket() error {
	header, err := d.in.Peek(4)
	if err != nil {
		return err
	}
	d.left = int(binary.LittleEndian.Uint32(header) & fullPacket)
	d.more = d.left == fullPacket
	_, err = d.in.Discard(4)
	return err
}

// next moves to the next event, past whatever is left of this one.
func (d *dump) next() error {
	for last := false; !last; {
		last = !d.more
		if _, err := d.in.Discard(d.left); err != nil {
			return err
		}
		if err := d.nextPacket(); err != nil {
			return err
		}
	}
	kind, err := d.in.ReadByte()
	if d.left--; err != nil || kind == gomysql.OK_HEADER {
		return err
	}
	const sqlState = len("#HY000")
	if message, _ := io.ReadAll(io.LimitReader(d, 4096)); kind == gomysql.ERR_HEADER && len(message) > 2+sqlState {
		return gomysql.NewError(binary.LittleEndian.Uint16(message), string(message[2+sqlState:]))
	}
	return errors.New("the server has stopped sending it")
}

// Read ends with the event.
func (d *dump) Read(p []byte) (int, error) {
	for d.left <= 0 {
		if !d.more {
			return 0, io.EOF
		}
		if err := d.nextPacket(); err != nil {
			return 0, err
		}
	}
	n, err := d.in.Read(p[:min(len(p), d.left)])
	d.left -= n
	return n, err
}
