package mysql

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql/gtid"
	"github.com/tieout/tieout/internal/stream/spec"
)

// tally counts what it hears, and adds up the last digits of the ids.
type tally struct {
	source.Receiver
	begun, rows, digits int
}

func (t *tally) Begin(source.Txn) error       { t.begun++; return nil }
func (t *tally) Commit(source.Position) error { return nil }

func (t *tally) Row(_ *source.Table, _, after change.Row) error {
	id, _ := after.Next()
	t.rows, t.digits = t.rows+1, t.digits+int(id[len(id)-1]-'0')
	return nil
}

func testFollower(t testing.TB, scratch string) (*follower, *tally) {
	d := &shard{Options: source.Options{Spec: &spec.Source{Name: "one"}, Scratch: scratch, Wanted: func(source.Name) bool { return true }}}
	heard := &tally{}
	f := newFollower(t.Context(), d, position{}, heard)
	c := &connect.Connection{URL: &url.URL{Scheme: "mysql", Host: "127.0.0.1"}}
	f.server, f.facts, f.summed = &server{connection: c}, &facts{}, true
	f.progress, _ = gtid.MySQL{}.Resume("", "")
	t.Cleanup(f.close)
	return f, heard
}

func bare(kind replication.EventType, body string, spare int) []byte {
	e := make([]byte, headerBytes)
	e[4] = byte(kind)
	binary.LittleEndian.PutUint32(e[9:], uint32(headerBytes+len(body)+spare))
	return append(e, body...)
}

func event(kind replication.EventType, body string) []byte {
	e := bare(kind, body, checksumBytes)
	return binary.LittleEndian.AppendUint32(e, crc32.ChecksumIEEE(e))
}

func opening(n uint64) []byte {
	return event(replication.GTID_EVENT, string(binary.LittleEndian.AppendUint64(make([]byte, 17), n)))
}

func said(text string) []byte { return event(replication.QUERY_EVENT, strings.Repeat("\x00", 14)+text) }

// The table is d.t (id TINYINT).
const (
	tableID    = "\x01\x00\x00\x00\x00\x00\x00\x00"
	tableBody  = tableID + "\x01d\x00\x01t\x00" + "\x01\x01\x00\x00" + "\x01\x01\x00" + "\x04\x03\x02id"
	insertBody = tableID + "\x02\x00\x01\x01"
)

var described, commit = event(replication.TABLE_MAP_EVENT, tableBody), event(replication.XID_EVENT, "12345678")

func inserts(id byte, n int) []byte {
	return event(replication.WRITE_ROWS_EVENTv2, insertBody+strings.Repeat(string([]byte{0, id}), n))
}

func compressed() []byte {
	plain := slices.Concat(bare(replication.TABLE_MAP_EVENT, tableBody, 0), bare(replication.WRITE_ROWS_EVENTv2, insertBody+"\x00\x07", 0), bare(replication.XID_EVENT, "12345678", 0))
	return event(replication.TRANSACTION_PAYLOAD_EVENT, "\x02\x01\x00\x00"+string(zstd.EncodeTo(nil, plain)))
}

func feed(f *follower, events ...[]byte) error {
	for _, e := range events {
		if err := f.event(bytes.NewReader(e)); err != nil {
			return err
		}
	}
	return nil
}

func TestDamageStopsBeforeAnyOfItsTransactionIsHeard(t *testing.T) {
	spoiled := func(e []byte) []byte { e[len(e)-1]++; return e }
	for want, events := range map[string][][]byte{
		"its checksum is wrong":  {spoiled(inserts(1, 1))},
		"checksum is wrong":      {spoiled(compressed())},
		"number 99, is not":      {event(99, "")},
		"do not fit the format":  {event(replication.WRITE_ROWS_EVENTv2, insertBody+"\x00")},
		"has not been described": {event(replication.WRITE_ROWS_EVENTv2, "\x02"+insertBody[1:])},
		"has no end":             {opening(2)},
		"has no GTID":            {event(replication.ANONYMOUS_GTID_EVENT, "")},
		`savepoint "a" is not`:   {said("ROLLBACK TO a")},
	} {
		f, heard := testFollower(t, t.TempDir())
		err := feed(f, slices.Concat([][]byte{opening(1), said("BEGIN"), described, inserts(1, 1)}, events, [][]byte{commit})...)
		if !isStop(err) || !strings.Contains(err.Error(), want) || heard.begun > 0 {
			t.Errorf("%s: got %v, after %d transactions", want, err, heard.begun)
		}
	}
}

func TestSavepointsReachBackIntoTheFile(t *testing.T) {
	const many = spoolMemory / recordHead * 3 / 2
	f, heard := testFollower(t, t.TempDir())
	err := feed(f, opening(1), said("BEGIN"), described, inserts(1, many), said("SAVEPOINT a"), inserts(9, 2*many), said("ROLLBACK TO a"),
		inserts(2, many), said("SAVEPOINT a"), inserts(9, 1), said("ROLLBACK TO a"), commit,
		opening(2), said("BEGIN"), described, inserts(9, many), said("ROLLBACK"), opening(3), compressed())
	if err != nil || heard.begun != 3 || heard.rows != 2*many+1 || heard.digits != 3*many+7 {
		t.Errorf("heard %+v, %v", heard, err)
	}
}

func TestATransactionAllocatesOnlyItsNames(t *testing.T) {
	f, heard := testFollower(t, t.TempDir())
	var events [][]byte
	for n := range uint64(101) {
		events = append(events, opening(n+1), said("BEGIN"), described, inserts(1, 100), commit)
	}
	in := new(bytes.Reader)
	allocations := testing.AllocsPerRun(100, func() {
		for _, e := range events[:5] {
			if in.Reset(e); f.event(in) != nil {
				t.Fatal("an event was refused")
			}
		}
		events = events[5:]
	})
	if allocations > 1 || heard.rows != 101*100 {
		t.Errorf("%v allocations for each, and %d rows", allocations, heard.rows)
	}
}

func TestAnyEventIsReadOrStops(t *testing.T) {
	random, scratch := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	tagged := event(replication.GTID_TAGGED_LOG_EVENT, "\x02\x50\x00\x00\x02\x02"+strings.Repeat("\x02", 16)+"\x04\x04\x06\x02x\x08\x00\x0a\x04\x0c\x02\x10\x02\x12\x02")
	for range 800 {
		events := [][]byte{tagged, said("BEGIN"), described, inserts(1, 2), commit, opening(2), compressed()}
		at := []int{0, 2, 3, 5, 6}[random.IntN(5)] // a statement might need the server
		body := slices.Clone(events[at][headerBytes : len(events[at])-checksumBytes])
		if body[random.IntN(len(body))] = byte(random.Uint32()); random.IntN(4) == 0 {
			body = body[:random.IntN(len(body))]
		}
		events[at] = event(replication.EventType(events[at][4]), string(body))
		f, _ := testFollower(t, scratch)
		f.to = deaf{}
		if err := feed(f, events...); err != nil && !isStop(err) {
			t.Fatalf("%x: %v", events[at], err)
		}
	}
}

type deaf struct{ source.Receiver }

func (deaf) Begin(source.Txn) error                          { return nil }
func (deaf) Row(*source.Table, change.Row, change.Row) error { return nil }
func (deaf) Commit(source.Position) error                    { return nil }
