package tail

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
)

var start = time.Now().Truncate(time.Second).UnixMicro()

// newBus returns a journal, and what commits inserts to it, each timed by its key, with a safe point.
func newBus(t *testing.T) (bus.Bus, func(safe int64, keys ...int64)) {
	b, err := journal.Open(t.Context(), t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	writer, err := b.Claim(t.Context(), "test")
	if err = errors.Join(err, b.Prepare(t.Context(), "orders", 1)); err != nil {
		t.Fatal(err)
	}
	schema := change.NewSchema(change.Schema{Table: "orders", Columns: []change.Column{{Name: "id", Kind: change.Integer}}, Key: []int{0}})
	return b, func(safe int64, keys ...int64) {
		batch := &bus.Batch{Safe: map[string]int64{"orders": start + safe}, Notes: map[string][]byte{schema.ID().Note(): schema.Stored()}}
		for _, key := range keys {
			row := change.RowOf(strconv.FormatInt(key, 10))
			c := change.Change{Op: change.Insert, Schema: schema, Origin: "db/shop.orders", Key: row, After: row, Time: start + key}
			batch.Records = append(batch.Records, bus.Record{Stream: "orders", Time: c.Time, Value: c.AppendStored(nil)})
		}
		if err := writer.Commit(t.Context(), batch); err != nil {
			t.Fatal(err)
		}
	}
}

func expect(t *testing.T, b bus.Bus, o Options, want string) {
	t.Helper()
	var out bytes.Buffer
	o.Tables = []string{"orders"}
	if err := Print(t.Context(), &out, b, o); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(out.String()) {
		if safe := gjson.Get(line, "safe"); safe.Exists() {
			got = append(got, "safe="+strconv.FormatInt(safe.Time().UnixMicro()-start, 10))
		} else {
			got = append(got, gjson.Get(line, "key.id").Raw)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("with %+v: got %q, want %q", o, got, want)
	}
}

func TestNoSafePointCoversWhatWasLeftOut(t *testing.T) {
	b, commit := newBus(t)
	commit(9, 1, 7, 2, 8)
	expect(t, b, Options{Until: start + 9}, "1 7 2 8 safe=9")
	expect(t, b, Options{Until: start + 5}, "1 2 safe=5")
	expect(t, b, Options{Count: 2}, "1 7")
	expect(t, b, Options{Since: start + 7, Until: start + 9}, "7 8 safe=9")
}

func TestAPositionMissesAndRepeatsNothing(t *testing.T) {
	b, commit := newBus(t)
	file := filepath.Join(t.TempDir(), "position")
	commit(2, 1, 2, 3)
	expect(t, b, Options{Count: 1, PositionFile: file}, "1 2 3 safe=2")
	commit(6, 4, 6)
	expect(t, b, Options{Since: bus.Latest, Until: start + 5, PositionFile: file}, "4 6 safe=6")
}

func TestAPositionStaysBeforeWhatCouldNotBeWritten(t *testing.T) {
	b, commit := newBus(t)
	o := Options{Tables: []string{"orders"}, Count: 1, PositionFile: filepath.Join(t.TempDir(), "position")}
	commit(1, 1)
	reader, closed := io.Pipe()
	_ = reader.Close()
	if err := Print(t.Context(), closed, b, o); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatalf("got %v", err)
	}
	expect(t, b, o, "1 safe=1")
}
