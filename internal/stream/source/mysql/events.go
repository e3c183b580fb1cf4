package mysql

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
)

const (
	headerBytes   = 19
	checksumBytes = 4
)

var errChecksum = errors.New("its checksum is wrong")

// header starts each event.
type header struct {
	time      int64 // seconds
	kind      replication.EventType
	server    uint32
	size, end int64 // end is its offset in the file
	flags     uint16
}

// events is the state of reading them.
type events struct {
	summed  bool // those of this file end with a checksum
	flowing bool // the server has found our place
	buffer  []byte
	zstd    *zstd.Decoder
	plain   *bufio.Reader
}

// readHeader starts the buffer afresh.
func (e *events) readHeader(in io.Reader) (header, error) {
	if cap(e.buffer) > image.Kept {
		e.buffer = nil
	}
	e.buffer = slices.Grow(e.buffer[:0], headerBytes)[:headerBytes]
	if _, err := io.ReadFull(in, e.buffer); err != nil {
		return header{}, err
	}
	b, le := e.buffer, binary.LittleEndian
	h := header{
		time: int64(le.Uint32(b)), kind: replication.EventType(b[4]), server: le.Uint32(b[5:]),
		size: int64(le.Uint32(b[9:])), end: int64(le.Uint32(b[13:])), flags: le.Uint16(b[17:]),
	}
	if h.size < headerBytes {
		return h, image.ErrDamaged
	}
	return h, nil
}

func (e *events) readBody(in io.Reader, h header) ([]byte, error) {
	if h.size > image.Largest {
		return nil, image.ErrDamaged
	}
	e.buffer = slices.Grow(e.buffer, int(h.size)-headerBytes)[:h.size]
	_, err := io.ReadFull(in, e.buffer[headerBytes:])
	return e.buffer[headerBytes:], err
}

// event reads one, and hands over the transaction that it ends.
func (f *follower) event(in io.Reader) error {
	h, err := f.readHeader(in)
	switch {
	case err != nil:
		err = f.undecodable(err)
	case h.kind == replication.HEARTBEAT_EVENT, h.kind == replication.HEARTBEAT_LOG_EVENT_V2:
		f.flowing = true
		return f.idle()
	case h.kind == replication.TRANSACTION_PAYLOAD_EVENT:
		err = f.payload(in, h)
	default:
		err = f.plainEvent(in, h)
	}
	if h.end > 0 && h.kind != replication.ROTATE_EVENT {
		f.at.offset = h.end
	}
	if err != nil || f.txn.ending == unfinished {
		return err
	}
	return f.finish()
}

func (f *follower) plainEvent(in io.Reader, h header) error {
	body, err := f.readBody(in, h)
	switch end := len(f.buffer) - checksumBytes; {
	case err != nil:
		return f.undecodable(err)
	case h.kind == replication.FORMAT_DESCRIPTION_EVENT:
		f.summed = len(body) > checksumBytes && f.buffer[end-1] == byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
		return nil
	case !f.summed:
	case end < headerBytes || crc32.ChecksumIEEE(f.buffer[:end]) != binary.LittleEndian.Uint32(f.buffer[end:]):
		return f.undecodable(errChecksum)
	default:
		body = f.buffer[headerBytes:end]
	}
	return f.dispatch(h, body)
}

// payload streams the events of a transaction that MySQL compressed.
func (f *follower) payload(in io.Reader, h header) error {
	sum, length := crc32.NewIEEE(), h.size-headerBytes
	if _, _ = sum.Write(f.buffer); f.summed {
		length -= checksumBytes
	}
	packed := io.TeeReader(io.LimitReader(in, length), sum)
	if err := f.unpack(packed); err != nil {
		return f.undecodable(err)
	}
	for {
		inner, err := f.readHeader(f.plain)
		if errors.Is(err, io.EOF) {
			break
		}
		var body []byte
		if err == nil {
			body, err = f.readBody(f.plain, inner)
		}
		if err != nil {
			return f.undecodable(err)
		}
		if err := f.dispatch(inner, body); err != nil {
			return err
		}
	}
	if !f.summed {
		return nil
	}
	stated := f.buffer[:checksumBytes]
	if _, err := io.ReadFull(in, stated); err != nil || binary.LittleEndian.Uint32(stated) != sum.Sum32() {
		return f.undecodable(errChecksum)
	}
	return nil
}

// unpack reads the fields before a payload, each a kind, a length and a value, and points plain at the rest.
func (e *events) unpack(packed io.Reader) (err error) {
	read := func(n byte) []byte {
		field := slices.Grow(e.buffer[:0], 256)[:max(n, 1)]
		if err == nil {
			_, err = io.ReadFull(packed, field[:n])
		}
		return field
	}
	compressed := true
	for kind := read(1)[0]; err == nil && kind != replication.OTW_PAYLOAD_HEADER_END_MARK; kind = read(1)[0] {
		if value := read(read(1)[0]); kind == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compressed = value[0] == replication.ZSTD
		}
	}
	if err == nil && e.zstd == nil {
		e.plain = bufio.NewReaderSize(nil, dumpBuffer)
		e.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	}
	if err != nil {
		return err
	}
	if !compressed {
		e.plain.Reset(packed)
		return nil
	}
	e.plain.Reset(e.zstd)
	return e.zstd.Reset(packed)
}

func (f *follower) dispatch(h header, body []byte) error {
	if form, ok := rowsForms[h.kind]; ok {
		return f.postpone(f.rowsEvent(form, body))
	}
	switch h.kind {
	case replication.GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT:
		return f.begin(h, body)
	case replication.TABLE_MAP_EVENT:
		return f.postpone(f.tableMap(body))
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return f.postpone(f.query(h, body))
	case replication.XID_EVENT:
		return f.end(committed)
	case replication.XA_PREPARE_LOG_EVENT:
		if onePhase := len(body) > 0 && body[0] != 0; onePhase {
			return f.end(committed)
		}
		return f.end(xaPrepared)
	case replication.ROTATE_EVENT:
		c := image.Cursor{Rest: body}
		f.at.offset, f.at.file = int64(c.Uint(8)), string(c.Rest)
	case replication.ANONYMOUS_GTID_EVENT:
		return f.stop("the transaction "+f.place()+" has no GTID", "set gtid_mode to ON")
	case replication.INCIDENT_EVENT:
		if f.txn.open && !f.txn.fresh {
			return f.end(committed)
		}
		return f.stop(fmt.Sprintf("the server reports, %s, that changes are missing from its log: %s", f.place(), fault.Quote(string(body[min(3, len(body)):]))), "")
	case replication.STOP_EVENT, replication.PREVIOUS_GTIDS_EVENT, replication.ROWS_QUERY_EVENT, replication.IGNORABLE_EVENT,
		replication.VIEW_CHANGE_EVENT, replication.TRANSACTION_CONTEXT_EVENT,
		replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT, replication.MARIADB_GTID_LIST_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT,
		// These belong to a statement, which is judged when it comes.
		replication.INTVAR_EVENT, replication.RAND_EVENT, replication.USER_VAR_EVENT,
		replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT:
	default:
		if h.flags&replication.LOG_EVENT_IGNORABLE_F == 0 {
			return f.undecodable(fmt.Errorf("its type, number %d, is not known", h.kind))
		}
	}
	return nil
}

func (f *follower) place() string {
	return fmt.Sprintf("at %s:%d on %v", f.at.file, f.at.offset, f.server)
}

func (f *follower) undecodable(cause error) error {
	return f.stop(fmt.Sprintf("the event %s cannot be decoded: %v", f.place(), cause), "")
}
