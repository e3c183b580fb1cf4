package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// started returns a journal with the stream t, and a way to commit to it.
func started(t *testing.T, dir string, retention time.Duration) (*journal, func(bus.Batch)) {
	j := must(Open(t.Context(), dir, retention)).(*journal)
	t.Cleanup(j.Close)
	if err := j.Prepare(t.Context(), "t", 1); err != nil {
		t.Fatal(err)
	}
	w := must(j.Claim(t.Context(), "w"))
	return j, func(b bus.Batch) {
		t.Helper()
		if err := w.Commit(t.Context(), &b); err != nil {
			t.Fatal(err)
		}
	}
}

func noise(size int) []bus.Record {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	return []bus.Record{{Stream: "t", Time: 1, Value: value}}
}

func pages(t *testing.T, j *journal) (n int) {
	if err := j.db.QueryRow(`PRAGMA page_count`).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

var fromStart = bus.Start{Streams: []string{"t"}}

func TestAnIdleCaptureTakesNoRoom(t *testing.T) {
	j, commit := started(t, t.TempDir(), 0)
	before := pages(t, j)
	for i := range 100 {
		commit(bus.Batch{Safe: map[string]int64{"t": int64(i + 1)}, Notes: map[string][]byte{"position": make([]byte, 1000)}})
	}
	if after := pages(t, j); after != before {
		t.Errorf("the file grew from %d pages to %d", before, after)
	}
}

func TestRetentionGivesTheRoomBack(t *testing.T) {
	j, commit := started(t, t.TempDir(), 0)
	empty := pages(t, j)
	commit(bus.Batch{Records: noise(4 << 20)})
	full := pages(t, j)
	if err := j.expire(time.Now().Add(-time.Hour)); err != nil || pages(t, j) != full {
		t.Fatalf("a fresh block went: %v", err)
	}
	if err := j.expire(time.Now().Add(time.Hour)); err != nil || pages(t, j) > empty+2 {
		t.Errorf("%d pages are left of %d: %v", pages(t, j), full, err)
	}
}

func TestRetentionRunsByItself(t *testing.T) {
	j, commit := started(t, t.TempDir(), time.Millisecond)
	commit(bus.Batch{Records: noise(10)})
	for {
		news := *j.news.Load()
		if _, err := j.Read(t.Context(), fromStart); errors.Is(err, bus.ErrExpired) {
			return
		}
		<-news
	}
}

func TestALargeRecord(t *testing.T) {
	j, commit := started(t, t.TempDir(), 0)
	want := slices.Concat(noise(10), noise(17<<20))
	commit(bus.Batch{Records: want})
	got := must(must(j.Read(t.Context(), fromStart)).Next(t.Context())).Records
	if !slices.EqualFunc(got, want, func(g, w bus.Record) bool { return bytes.Equal(g.Value, w.Value) }) {
		t.Errorf("got %d records, or other bytes", len(got))
	}
}

func TestADamagedBlockIsNotDelivered(t *testing.T) {
	j, commit := started(t, t.TempDir(), 0)
	commit(bus.Batch{Records: noise(100)})
	var data []byte
	if err := j.db.QueryRow(`SELECT data FROM blocks`).Scan(&data); err != nil {
		t.Fatal(err)
	}
	data[len(data)-1] ^= 1
	must(j.db.Exec(`UPDATE blocks SET data = ?`, data))
	if _, err := must(j.Read(t.Context(), fromStart)).Next(t.Context()); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for version, want := range map[string]string{"2": "a later release", "0": "some other program"} {
		dir := t.TempDir()
		j, _ := started(t, dir, 0)
		must(j.db.Exec(`PRAGMA user_version = ` + version))
		if _, err := Open(t.Context(), dir, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("format %s: got %v", version, err)
		}
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, fileName), noise(5000)[0].Value, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), dir, 0); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkInAndOut(b *testing.B) {
	j := must(Open(b.Context(), b.TempDir(), 0))
	defer j.Close()
	if err := j.Prepare(b.Context(), "t", 4); err != nil {
		b.Fatal(err)
	}
	w, r := must(j.Claim(b.Context(), "w")), must(j.Read(b.Context(), fromStart))
	batch, random := &bus.Batch{Records: make([]bus.Record, 16384)}, noise(1 << 20)[0].Value
	for i := range batch.Records {
		batch.Records[i] = bus.Record{Stream: "t", Partition: int32(i % 4), Value: append(make([]byte, 192), random[i*64:][:64]...)}
	}
	for b.Loop() {
		if err := w.Commit(b.Context(), batch); err != nil {
			b.Fatal(err)
		}
		for got := 0; got < len(batch.Records); {
			got += len(must(r.Next(b.Context())).Records)
		}
	}
	b.ReportMetric(float64(b.N*len(batch.Records))/b.Elapsed().Seconds(), "records/s")
}

func TestOnlyTheShareWithTheFirstSlotHasRecords(t *testing.T) {
	j, commit := started(t, t.TempDir(), 0)
	commit(bus.Batch{Records: noise(10)})
	if err := j.expire(time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	commit(bus.Batch{Records: noise(10), Safe: map[string]int64{"t": 5}})
	var readers []bus.Reader
	for slot := range 2 {
		readers = append(readers, must(j.Read(t.Context(), bus.Start{Streams: []string{"t"}, Since: bus.Oldest, Share: &bus.Share{Slots: 2, Positions: map[int]bus.Position{slot: ""}}})))
	}
	commit(bus.Batch{Records: noise(10), Safe: map[string]int64{"t": 9}})
	for slot, want := range []int{2, 0} {
		if d := must(readers[slot].Next(t.Context())); len(d.Records) != want || d.Safe["t"] != 9 {
			t.Errorf("slot %d has %d records, through %v", slot, len(d.Records), d.Safe)
		}
	}
	commit(bus.Batch{Records: noise(10), Safe: map[string]int64{"t": 12}})
	if err := j.expire(time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if d, err := readers[1].Next(t.Context()); err != nil || d.Safe["t"] != 12 {
		t.Errorf("after the expiry of what it does not need: %v, %v", d, err)
	}
}

func TestRemovedNotesExpireEvenForAProcessThatSlept(t *testing.T) {
	dir := t.TempDir()
	j, commit := started(t, dir, 0)
	commit(bus.Batch{Notes: map[string][]byte{"order": {1}, "kept": {2}}})
	asleep, _ := must(Open(t.Context(), dir, 0)).(*journal)
	t.Cleanup(asleep.Close)
	asleep.syncing.Lock()
	commit(bus.Batch{Notes: map[string][]byte{"order": nil}})
	commit(bus.Batch{Records: noise(10)})
	err := j.expire(time.Now().Add(time.Hour))
	asleep.syncing.Unlock()
	var rows int
	if err := errors.Join(err, asleep.Sync(t.Context()), j.db.QueryRow(`SELECT count(*) FROM notes`).Scan(&rows)); err != nil {
		t.Fatal(err)
	}
	if notes := asleep.Notes().Under(""); rows != 1 || len(notes) != 1 || notes["kept"] == nil {
		t.Errorf("the file has %d notes, and the process %v", rows, notes)
	}
}
