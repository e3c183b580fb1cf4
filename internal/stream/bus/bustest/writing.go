package bustest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

func testRecords(b *Bench) {
	w := b.Writer("w", 3)
	b.Must(b.Here.Prepare(b.Ctx, "t.index", 1))
	b.Must(b.Here.Prepare(b.Ctx, "t", 2)) // which takes none away
	batch := &bus.Batch{Safe: map[string]int64{"t": 9}, Records: []bus.Record{
		{Stream: "t", Partition: 2, Time: 1_700_000_000_000_001, Key: []byte("k"), Value: []byte("\x00\xff")},
		{Stream: "t.index", Time: 5, Value: []byte("other")},
		{Stream: "t", Partition: 0, Order: bus.Barrier},
		{Stream: "t", Partition: 1, Order: bus.Barrier, Time: 3, Value: []byte("once")},
		{Stream: "t", Partition: 2, Time: 4, Value: []byte("old")},
		{Stream: "t", Partition: 0, Order: bus.Follows, Time: 4, Value: []byte("new")},
	}}
	b.Must(w.Commit(b.Ctx, batch))
	want := slices.Concat(batch.Records[:1], batch.Records[3:])
	got := b.Until(b.Reader(bus.Start{}), 9)
	if !slices.EqualFunc(got, want, func(g, w bus.Record) bool {
		return g.Stream == w.Stream && g.Partition == w.Partition && g.Time == w.Time && string(g.Value) == string(w.Value)
	}) || got[2].Offset <= got[0].Offset {
		b.Errorf("got %v, want %v", got, want)
	}
}

func testRefusal(b *Bench) {
	for i, bad := range []bus.Record{
		{Stream: "t", Partition: 2}, {Stream: "t", Partition: -1}, {Stream: "none"}, {Stream: "t", Value: make([]byte, bus.MaxRecord+1)},
	} {
		w, batch := b.Writer("w", 2), batchOf(5, "lost")
		batch.Records, batch.Notes = append(batch.Records, bad), map[string][]byte{"n": {1}}
		if err := w.Commit(b.Ctx, batch); err == nil || errors.Is(err, bus.ErrFenced) {
			b.Errorf("bad record %d: got %v", i, err)
		}
		if w.Commit(b.Ctx, batchOf(5, "lost")) == nil {
			b.Error("a writer went on after an error")
		}
	}
	b.Commit(b.Writer("w", 2), 1, "kept")
	if b.Expect(b.Reader(bus.Start{}), 1, "kept"); b.Here.Notes().Get("n") != nil {
		b.Error("a note of a refused commit was kept")
	}
}

// testAtomicity gives commits ever longer to finish. The next claim's notes must tell which of them did.
func testAtomicity(b *Bench) {
	var want []string
	w := b.Writer("w", 2)
	for limit, finished := 50*time.Microsecond, false; !finished; limit *= 2 {
		name := limit.String()
		batch := batchOf(1, name+" old", name+" new")
		batch.Records[1].Partition, batch.Records[1].Order, batch.Notes = 1, bus.Follows, map[string][]byte{"last": []byte(name)}
		ctx, cancel := context.WithTimeout(b.Ctx, limit)
		finished = w.Commit(ctx, batch) == nil
		cancel()
		clear(batch.Records[0].Value)
		clear(batch.Notes["last"])
		if w = b.claim(b.There, "w"); string(b.There.Notes().Get("last")) == name {
			want = append(want, name+" old", name+" new")
		} else if finished {
			b.Fatal("a commit's note is missing after a claim")
		}
	}
	b.Commit(w, 2)
	b.Expect(b.Reader(bus.Start{}), 2, want...)
}

func testFencing(b *Bench) {
	bystander := b.Writer("other", 1)
	for i, late := range []*bus.Batch{batchOf(99, "late"), {Notes: map[string][]byte{"n": []byte("late")}}, {}} {
		old := b.claim(b.Here, "source/a")
		b.Must(old.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"n": []byte(strconv.Itoa(i))}}))
		owner := b.claim(b.There, "source/a")
		if got := string(b.There.Notes().Get("n")); got != strconv.Itoa(i) {
			b.Errorf("claim %d found the note %q", i, got)
		}
		if err := old.Commit(b.Ctx, late); !errors.Is(err, bus.ErrFenced) {
			b.Errorf("late commit %d: got %v", i, err)
		}
		b.Commit(owner, 1, "new")
	}
	b.Commit(bystander, 2)
	b.Expect(b.Reader(bus.Start{}), 2, "new", "new", "new")
}

func testNotes(b *Bench) {
	w := b.claim(b.Here, "w")
	b.Must(w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"a": {1}, "gone": {1}, "empty": {1}}}))
	b.Must(b.There.Notes().Await(b.Ctx, func() (bool, error) { return b.There.Notes().Get("a") != nil, nil }))
	for i := range byte(5) {
		b.Must(w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"a": {i}, "owner/w": {i}, "gone": nil, "empty": {}}}))
		if b.Must(b.There.Sync(b.Ctx)); !slices.Equal(b.There.Notes().Get("a"), []byte{i}) {
			b.Fatalf("after Sync the note is %v, want %d", b.There.Notes().Get("a"), i)
		}
	}
	want := map[string][]byte{"a": {4}, "owner/w": {4}, "empty": {}}
	for _, on := range []bus.Bus{b.There, b.open()} {
		if got := on.Notes().Under(""); !maps.EqualFunc(got, want, slices.Equal) {
			b.Errorf("got %v, want %v", got, want)
		}
	}
}

func testClosing(b *Bench) {
	w, r := b.Writer("w", 1), b.Reader(bus.Start{})
	brief, cancel := context.WithTimeout(b.Ctx, time.Millisecond)
	defer cancel()
	if _, err := r.Next(brief); !errors.Is(err, context.DeadlineExceeded) {
		b.Errorf("an idle reader got %v", err)
	}
	b.Commit(w, 1, "a")
	b.Expect(r, 1, "a") // it has outlived that context
	go b.There.Close()
	if err := b.End(r); !errors.Is(err, bus.ErrClosed) {
		b.Errorf("the reader got %v", err)
	}
	b.Here.Close()
	if err := w.Commit(b.Ctx, batchOf(2)); !errors.Is(err, bus.ErrClosed) {
		b.Errorf("the writer got %v", err)
	}
}

// testNotesTogether matters to one who reads a checkpoint, and must then see what was committed with it.
func testNotesTogether(b *Bench) {
	const count = 5000
	batch := &bus.Batch{Notes: map[string][]byte{}}
	for i := range count {
		batch.Notes["n/"+strconv.Itoa(i)] = []byte{1}
	}
	w, committed := b.Writer("w", 1), make(chan error)
	go func() { committed <- w.Commit(b.Ctx, batch) }()
	seen := 0
	err := b.There.Notes().Await(b.Ctx, func() (bool, error) {
		seen = len(b.There.Notes().Under("n/"))
		return seen > 0, nil
	})
	if b.Must(errors.Join(err, <-committed)); seen != count {
		b.Errorf("saw %d of a commit's %d notes", seen, count)
	}
}
