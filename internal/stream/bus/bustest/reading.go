package bustest

import (
	"bytes"
	"errors"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

func testStarts(b *Bench) {
	w := b.Writer("w", 2)
	// A database's clock may be behind or ahead.
	past, future := time.Now().Add(-time.Hour).UnixMicro(), time.Now().Add(time.Minute).UnixMilli()*1000
	b.Commit(w, past, "a")
	b.Commit(w, past+1, "b")
	b.Commit(w, future, "c")
	latest := b.Reader(bus.Start{Since: bus.Latest})
	unmoved, sinceD := latest.Position(), b.Reader(bus.Start{Since: future + 1}).Position()
	b.Commit(w, future+1, "d")
	b.Commit(w, past+2, "e") // nor does this lower the safe point
	b.Commit(w, future+2)

	b.Expect(latest, future+2, "d", "e")
	b.Expect(b.Reader(bus.Start{Position: unmoved, Since: bus.Latest}), future+2, "d", "e")
	b.Expect(b.Reader(bus.Start{Position: sinceD}), future+2, "d")
	b.Expect(b.Reader(bus.Start{Since: bus.Oldest}), future+2, "a", "b", "c", "d", "e")
	b.Expect(b.Reader(bus.Start{Since: past + 1}), future+2, "b", "c", "d", "e")
	b.Expect(b.Reader(bus.Start{Since: future}), future+2, "c", "d")

	// A position says nothing of a stream that it did not read.
	b.Must(b.Here.Prepare(b.Ctx, "u", 1))
	other := b.Reader(bus.Start{Streams: []string{"u"}, Since: bus.Latest}).Position()
	b.Expect(b.Reader(bus.Start{Streams: []string{"t", "u"}, Position: other, Since: future}), future+2, "c", "d")
}

func testLateStream(b *Bench) {
	r := b.Reader(bus.Start{Since: bus.Latest})
	before := r.Position()
	batch := batchOf(1, "a")
	batch.Records[0].Partition = 2
	b.Must(b.Writer("w", 3).Commit(b.Ctx, batch))
	b.Expect(r, 1, "a")
	b.Expect(b.Reader(bus.Start{Position: before, Since: bus.Latest}), 1, "a")
}

func testGrowth(b *Bench) {
	w, leader, r := b.Writer("w", 2), b.claim(b.There, "leader"), b.Reader(bus.Start{})
	b.Commit(leader, 1)
	b.Expect(r, 1)
	before := r.Position()
	b.Must(w.Commit(b.Ctx, &bus.Batch{Records: []bus.Record{{Stream: "t", Partition: 1, Value: []byte("old")}, {Stream: "t", Order: bus.Barrier}}}))
	b.Must(b.Here.Prepare(b.Ctx, "t", 5))
	b.Must(w.Commit(b.Ctx, &bus.Batch{Records: []bus.Record{{Stream: "t", Partition: 4, Value: []byte("new")}}}))
	b.Commit(leader, 2) // which has not been told
	for _, r := range []bus.Reader{r, b.Reader(bus.Start{Position: before}), b.Reader(bus.Start{})} {
		b.Expect(r, 2, "old", "new")
	}
}

func testExpiry(b *Bench) {
	w, behind := b.Writer("w", 1), b.Reader(bus.Start{})
	lostAt := time.Now().UnixMicro()
	b.Commit(w, lostAt, "lost")
	abreast := b.Reader(bus.Start{})
	b.Expect(abreast, lostAt, "lost")
	b.Must(b.Expire(b.Ctx, "t"))
	later := time.Now().Add(time.Minute).UnixMicro()
	b.Commit(w, lostAt+1, "kept")
	b.Commit(w, later, "later")

	for name, from := range map[string]bus.Start{"beginning": {}, "position": {Position: behind.Position()}, "time": {Since: lostAt}} {
		if err := b.Failure(from); !errors.Is(err, bus.ErrExpired) {
			b.Errorf("from the %s: got %v", name, err)
		}
	}
	// It may have fetched the record in time, but must not pass over it.
	if d, err := behind.Next(b.Ctx); !errors.Is(err, bus.ErrExpired) && (err != nil || string(d.Records[0].Value) != "lost") {
		b.Errorf("a reader that was passed got %v, %v", d, err)
	}
	b.Expect(b.Reader(bus.Start{Position: abreast.Position()}), later, "kept", "later")
	b.Expect(b.Reader(bus.Start{Since: bus.Oldest}), later, "kept", "later")
	b.Expect(b.Reader(bus.Start{Since: later}), later, "later")
}

func testForeignPosition(b, other *Bench) {
	b.Commit(b.Writer("w", 1), 1, "a")
	other.Writer("w", 1)
	if err := b.Failure(bus.Start{Position: other.Reader(bus.Start{}).Position()}); !errors.Is(err, bus.ErrExpired) {
		b.Errorf("got %v", err)
	}
	own := b.Reader(bus.Start{}).Position()
	for _, position := range []bus.Position{"17", own[1:], own[:len(own)-1]} {
		if _, err := b.There.Read(b.Ctx, bus.Start{Streams: []string{"t"}, Position: position}); err == nil {
			b.Errorf("%q was taken", position)
		}
	}
}

// testSlowReader also checks that a backlog comes in pieces, with safe points on the way.
func testSlowReader(b *Bench) {
	const commits, each = 4, 40
	w, slow, quick := b.Writer("w", 1), b.Reader(bus.Start{}), b.Reader(bus.Start{})
	value := bytes.Repeat([]byte("12345678"), 20_000)
	for i := range int64(commits) {
		batch := batchOf(i + 1)
		for range each {
			batch.Records = append(batch.Records, bus.Record{Stream: "t", Value: value})
		}
		if b.Must(w.Commit(b.Ctx, batch)); len(b.Until(quick, i+1)) != each {
			b.Fatal("the quick reader missed records")
		}
	}
	for got, safe := 0, int64(0); safe < commits; {
		d, err := slow.Next(b.Ctx)
		b.Must(err)
		got, safe = got+len(d.Records), max(safe, d.Safe["t"])
		if len(d.Records)*len(value) > 4<<20 || got < int(safe)*each || got > int(safe+1)*each {
			b.Fatalf("a delivery of %d records leaves the reader with %d, and the safe point %d", len(d.Records), got, safe)
		}
	}
}
