package exchange

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
)

func newStore(t *testing.T, memory int64, d disk.Disk) *Store {
	s := NewStore(Config{Memory: memory, PageSize: 256, Workers: 2, Disk: d, Dir: t.TempDir()})
	t.Cleanup(s.Close)
	return s
}

func readAll(r *Reader) (all []string) {
	for records := r.Next(); records != nil; records = r.Next() {
		for _, record := range records {
			all = append(all, strings.Clone(record))
		}
	}
	slices.Sort(all)
	return all
}

func TestPartitionsHoldTheSameInMemoryAndOnDisk(t *testing.T) {
	for _, memory := range []int64{0, 2 << 10, 1 << 20} {
		store, random := newStore(t, memory, disk.Disk{}), rand.New(rand.NewPCG(1, 2))
		var fileEnds []int64
		for range 3 {
			set, want := store.NewSet("test", 3), make([][]string, 3)
			for i := range 500 {
				record := fmt.Sprint(i, strings.Repeat("x", random.IntN(200)))
				set.Writer(i%2).addJoined(i%3, record[:1], record[1:])
				want[i%3] = append(want[i%3], record)
			}
			if err := store.Flush(); err != nil {
				t.Fatal(err)
			}
			for p := range want {
				slices.Sort(want[p])
				var r Reader
				if !slices.Equal(readAll(r.Open(set, p)), want[p]) || !slices.Equal(readAll(r.Drain(set, p)), want[p]) {
					t.Fatalf("memory %d: partition %d came back changed", memory, p)
				}
				if left := readAll(r.Open(set, p)); left != nil {
					t.Fatalf("memory %d: %d records outlived Drain", memory, len(left))
				}
			}
			var end int64
			for _, f := range store.files {
				end += f.end
			}
			fileEnds = append(fileEnds, end)
		}
		if spilled := store.Spilled() > 0; spilled != (memory < 1<<20) || fileEnds[2] > fileEnds[0]*3/2 {
			t.Errorf("memory %d: spilled %d bytes into a file that grew as %v", memory, store.Spilled(), fileEnds)
		}
		if entries, _ := os.ReadDir(store.config.Dir); len(entries) > 0 {
			t.Errorf("the scratch file has a name: %v", entries)
		}
	}
}

func TestSorterAgreesWithAPlainSort(t *testing.T) {
	type item struct {
		rank      Rank
		key, body string
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		store := newStore(t, int64(random.IntN(2))<<16, disk.Disk{})
		sorter := store.NewSorter([]int{500, 20_000, 1 << 20}[seed%3])
		keys, values := 1+random.IntN(1<<random.IntN(12)), int64(1)<<random.IntN(62)
		items := make([]item, random.IntN(1500))
		for i, order := range random.Perm(len(items)) {
			key := random.IntN(keys)
			value := column.Int(random.Int64N(values) - values/2)
			if seed%5 == 0 {
				value.Hi = random.Int64N(5) - 2
			}
			// Pairs of keys share a hash.
			rank := Rank{Hash: uint64(key/2) * 0x9e3779b97f4a7c15, Value: value, Order: int64(order)}
			items[i] = item{rank, fmt.Sprint(key), fmt.Sprint(order, strings.Repeat("-", random.IntN(2)*random.IntN(300)))}
			sorter.Add(rank.Hash, rank.Value, rank.Order, items[i].key, items[i].body)
		}
		slices.SortFunc(items, func(a, b item) int { return compare(&a.rank, &b.rank, a.key, b.key) })
		sorted := sorter.Sort()
		if sorted.Len() != len(items) {
			t.Fatalf("seed %d: %d records of %d", seed, sorted.Len(), len(items))
		}
		for _, i := range random.Perm(len(items)) {
			if got := (item{sorted.At(i).Rank, sorted.Key(i), sorted.Body(i)}); got != items[i] {
				t.Fatalf("seed %d: position %d holds %v, not %v", seed, i, got, items[i])
			}
		}
		for i := 0; i < len(items); {
			end := i
			for end < len(items) && items[end].key == items[i].key {
				end++
			}
			if got := sorted.KeyEnd(i); got != end {
				t.Fatalf("seed %d: the key at %d ends at %d, not %d", seed, i, got, end)
			}
			i = end
		}
	}
}

func TestAFailedWriteEndsTheReading(t *testing.T) {
	full := errors.New("full")
	store := newStore(t, 0, disk.Disk{Before: func() error { return full }})
	sorter, reached := store.NewSorter(500), false
	store.Guard(func() {
		for i := range 100 {
			sorter.Add(0, column.Int128{}, int64(i), "key", "body")
		}
		sorter.Sort()
		reached = true
	})
	if reached || !errors.Is(store.Err(), full) {
		t.Errorf("the sort finished: %v, with error %v", reached, store.Err())
	}
}

func TestBloomForgetsNothingAndSeldomErrs(t *testing.T) {
	const n = 10_000
	filter, random := NewBloom(n, 1<<20), rand.New(rand.NewPCG(3, 4))
	hashes := make([]uint64, n)
	for i := range hashes {
		hashes[i] = random.Uint64()
		filter.Add(hashes[i])
	}
	wrong := 0
	for _, hash := range hashes {
		if !filter.MayHave(hash) {
			t.Fatalf("forgot %x", hash)
		}
		if filter.MayHave(random.Uint64()) {
			wrong++
		}
	}
	if wrong > n/100 {
		t.Errorf("%d of %d strangers passed", wrong, n)
	}
}

func TestRepeatsMissesNoneAndSeldomErrs(t *testing.T) {
	const n = 10_000
	var repeats Repeats
	repeats.Reset(n, 1<<20)
	random, hashes := rand.New(rand.NewPCG(5, 6)), make([]uint64, n)
	for i := range hashes {
		hashes[i] = random.Uint64() >> 24 << 16 // as in one partition
		if repeats.Add(hashes[i]); i%100 == 0 {
			repeats.Add(hashes[i])
		}
	}
	wrong := 0
	for i, hash := range hashes {
		if may := repeats.MayRepeat(hash); !may && i%100 == 0 {
			t.Fatalf("missed %x", hash)
		} else if may && i%100 != 0 {
			wrong++
		}
	}
	if wrong > n/20 {
		t.Errorf("%d of %d lone hashes passed", wrong, n)
	}
}
