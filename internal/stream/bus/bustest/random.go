package bustest

import (
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/bus"
)

var seed = flag.Uint64("bus.seed", 1, "the seed of the random work on a bus")

// sent is a record, with the ticks between which its commit ran. Records are numbered in the order of their batch.
type sent struct {
	bus.Record
	began, ended int64
}

// history is what several writers have committed. A safe point is the tick at which its commit began.
type history struct {
	clock, partitions atomic.Int64
	mu                sync.Mutex
	records           []*sent
}

const lastSafe = 1 << 40

func testRandom(b *Bench) {
	b.Logf("-bus.seed=%d", *seed)
	h, last := new(history), b.Writer("last", 2)
	h.partitions.Store(2)
	var writers errgroup.Group
	for i, on := range []bus.Bus{b.Here, b.There, b.Here} {
		w := b.claim(on, strconv.Itoa(i))
		writers.Go(func() error { return h.work(b, on, w, rand.New(rand.NewPCG(*seed, uint64(i)))) })
	}
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		for _, err := range []error{writers.Wait(), last.Commit(b.Ctx, batchOf(lastSafe))} {
			if err != nil {
				b.Error(err)
			}
		}
	}()
	random := rand.New(rand.NewPCG(*seed, 99))
	live := readRestarting(b, random, 6)
	<-done
	h.check(b, live)
	h.check(b, readRestarting(b, random, 1))
}

func (h *history) work(b *Bench, on bus.Bus, w bus.Writer, random *rand.Rand) error {
	for round := range 24 {
		if round%12 == 6 {
			more := h.partitions.Load() + 1
			if err := on.Prepare(b.Ctx, "t", int(more)); err != nil {
				return err
			}
			h.partitions.CompareAndSwap(more-1, more)
		}
		batch, began := new(bus.Batch), h.clock.Add(1)
		if random.IntN(3) == 0 {
			batch.Safe = map[string]int64{"t": began}
		}
		h.mu.Lock()
		first := len(h.records)
		for i := range random.IntN(20) {
			// Some are large, so that fetches and deliveries end in the middle of commits.
			r := bus.Record{Stream: "t", Partition: random.Int32N(int32(h.partitions.Load())), Value: make([]byte, 4+random.IntN(8)/7*200_000)}
			switch roll := random.IntN(30); {
			case roll == 0:
				r.Order = bus.Barrier
			case roll == 1:
				r.Order, r.Value = bus.Barrier, nil
			case roll < 5 && i > 0:
				r.Order = bus.Follows
			}
			if r.Value != nil {
				binary.BigEndian.PutUint32(r.Value, uint32(len(h.records)))
			}
			batch.Records, h.records = append(batch.Records, r), append(h.records, &sent{Record: r, began: began})
		}
		own := h.records[first:]
		h.mu.Unlock()
		if err := w.Commit(b.Ctx, batch); err != nil {
			return err
		}
		ended := h.clock.Add(1)
		for _, r := range own {
			r.ended = ended
		}
	}
	return nil
}

// reading is where each record came among those delivered, and how many had come by each safe point.
type reading struct {
	places map[int]int
	bySafe map[int64]int
}

// readRestarting reads to the end, and after one delivery in some goes on with a new reader.
func readRestarting(b *Bench, random *rand.Rand, oneIn int) reading {
	got, r, safe := reading{map[int]int{}, map[int64]int{}}, b.Reader(bus.Start{}), int64(0)
	for safe < lastSafe {
		d, err := r.Next(b.Ctx)
		b.Must(err)
		for _, record := range d.Records {
			id := int(binary.BigEndian.Uint32(record.Value))
			if _, twice := got.places[id]; twice {
				b.Fatalf("record %d came twice", id)
			}
			got.places[id] = len(got.places)
		}
		if next, ok := d.Safe["t"]; ok && next < safe {
			b.Fatalf("the safe point fell from %d to %d", safe, next)
		} else if next > safe {
			safe, got.bySafe[next] = next, len(got.places)
		}
		if len(d.Records) > 0 && random.IntN(oneIn) == 0 {
			position := r.Position()
			r.Close()
			r = b.Reader(bus.Start{Position: position})
		}
	}
	return got
}

func (h *history) check(b *Bench, got reading) {
	for i, r := range h.records {
		place, came := got.places[i]
		if came != (r.Value != nil) {
			b.Fatalf("record %d: delivered is %v", i, came)
		}
		for safe, count := range got.bySafe {
			if came && (r.ended < safe || r.began == safe) && place >= count {
				b.Fatalf("record %d came behind the safe point %d", i, safe)
			}
		}
	}
	earlier := func(i, j int) bool {
		return h.records[i].ended < h.records[j].began || h.records[i].began == h.records[j].began && i < j
	}
	var barriers []int
	for i, r := range h.records {
		if r.Order == bus.Barrier {
			barriers = append(barriers, i)
		}
	}
	for i, first := range got.places {
		for j, second := range got.places {
			if first < second || !earlier(i, j) {
				continue
			}
			if h.records[i].Partition == h.records[j].Partition || h.records[j].Order == bus.Follows && j == i+1 {
				b.Fatalf("record %d overtook record %d", j, i)
			}
			for _, barrier := range barriers {
				if (barrier == i || earlier(i, barrier)) && (barrier == j || earlier(barrier, j)) {
					b.Fatalf("record %d overtook record %d, across the barrier %d", j, i, barrier)
				}
			}
		}
	}
}
