package hold

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/store"
)

// newState returns a store's keys, and a way to commit them.
func newState(t *testing.T) (job.State, func()) {
	options := store.Options(nil, 8<<20, slog.New(slog.DiscardHandler))
	options.FS = vfs.NewMem()
	s, err := store.Open("state", options)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	t.Cleanup(func() { must(s.Close()) })
	return s.Of("test"), func() { must(s.Commit()) }
}

func keysIn(s job.State) (n int) {
	s.Scan(nil, nil, func(_, _ []byte) bool { n++; return true })
	return n
}

func TestATableIsAMapWhateverItsMemory(t *testing.T) {
	for name, memory := range map[string]int64{"hot": 64 << 20, "shed": 300 << 10, "cold": 100 << 10} {
		t.Run(name, func(t *testing.T) {
			state, commit := newState(t)
			random, want := rand.New(rand.NewPCG(1, 2)), map[uint64]map[string]uint8{}
			var pool *Pool
			var table *Table
			var wasShed, wasCold bool
			load := func(hash uint64) []Item {
				items, got := table.Load(nil, hash), map[string]uint8{}
				for _, item := range items {
					got[string(item.Data)] = item.State
				}
				if !maps.Equal(got, want[hash]) || len(items) != len(got) {
					t.Fatalf("hash %d has %d items, which are not the %d that it was given", hash, len(items), len(want[hash]))
				}
				return items
			}
			for round := range int64(12) {
				if round%4 == 0 {
					pool = &Pool{State: state, Memory: memory}
					table = pool.Open([]byte("t"))
				}
				for range 500 {
					hash := random.Uint64N(3)<<40 | random.Uint64N(800) // some share their low halves
					for _, item := range load(hash) {
						if data := string(item.Data); random.IntN(4) == 0 {
							table.Remove(&item)
							delete(want[hash], data)
						} else {
							want[hash][data] = uint8(random.IntN(2))*Waits | uint8(random.IntN(64))
							table.Keep(&item, want[hash][data])
						}
					}
					data := Head(Head(nil, hash, round+random.Int64N(5)), random.Uint64(), 0)
					if data = append(data, make([]byte, random.IntN(300))...); random.IntN(1000) == 0 {
						data = append(data, make([]byte, 2*blockBytes)...)
					}
					if table.Add(data, Waits); want[hash] == nil {
						want[hash] = map[string]uint8{}
					}
					want[hash][string(data)] = Waits
				}
				var due, wantDue []uint64
				table.Due(round, 1<<20, func(hash uint64) { due = append(due, hash) })
				for hash, items := range want {
					for data, state := range items {
						if state&Waits != 0 && timeOf([]byte(data)) <= round {
							wantDue = append(wantDue, hash)
						}
					}
				}
				slices.Sort(due)
				if slices.Sort(wantDue); !slices.Equal(due, wantDue) || table.Due(round, len(due)-1, func(uint64) {}) {
					t.Fatalf("%d items are due, and %d should be", len(due), len(wantDue))
				}
				pool.Flush()
				if commit(); pool.size() > memory {
					t.Fatalf("the pool holds %d bytes", pool.size())
				}
				wasCold, wasShed = wasCold || table.count > 0, wasShed || len(table.blocks) > 0 && table.blocks[0].data == nil
			}
			if wasCold != (name == "cold") || name != "cold" && wasShed != (name == "shed") {
				t.Errorf("shed: %t, cold: %t", wasShed, wasCold)
			}
			for hash := range want {
				for _, item := range load(hash) {
					table.Remove(&item)
				}
			}
			if pool.Flush(); keysIn(state) > 0 {
				t.Errorf("an empty table has %d keys", keysIn(state))
			}
		})
	}
}

func TestPrintsLastForTheirPeriod(t *testing.T) {
	const period, each = 40, 100
	state, commit := newState(t)
	var p *Prints
	idOf := func(round, i int64) Row { return Row{ID: uint64(round*each+i) * 0x9e3779b97f4a7c15} }
	for round := int64(1); round <= 2*period; round++ {
		if round%25 == 1 {
			p = OpenPrints(state, 'p', 32<<10)
		}
		for i := range int64(each) {
			p.Add(1, idOf(round, i), Print{Word: uint64(round)}, round)
		}
		p.Add(1, idOf(round-3, 0), Print{}, Never)
		p.Flush(round, period)
		commit()
		for earlier := int64(1); earlier <= round+1; earlier++ {
			want := uint64(earlier)
			if earlier <= p.Forgotten[1] || earlier > round {
				want = 0
			}
			if got := p.Find(idOf(earlier, 7)).Word; got != want || earlier <= round-3 && p.Find(idOf(earlier, 0)).Word != 0 {
				t.Fatalf("in round %d, a row of round %d has the print %d", round, earlier, got)
			}
		}
		if age := round - p.Forgotten[1]; p.Forgotten[1] != Never && (age <= period || age > period*5/4) || p.Forgotten[0] != Never {
			t.Fatalf("in round %d, it has forgotten %v", round, p.Forgotten)
		}
	}
	if p.Flush(10*period, period); keysIn(state) != 1 {
		t.Errorf("%d keys are left", keysIn(state))
	}
}

// counted tells how many bytes scans have read.
type counted struct {
	job.State
	bytes int
}

func (c *counted) Scan(low, high []byte, visit func(key, value []byte) bool) {
	c.State.Scan(low, high, func(key, value []byte) bool { c.bytes += len(value); return visit(key, value) })
}

func TestALookupReadsLittleOfManyPrints(t *testing.T) {
	const rounds, each, period, usedPages = 100, 400, 1000, 4
	inner, commit := newState(t)
	state, random, want := &counted{State: inner}, rand.New(rand.NewPCG(1, 2)), map[Row]Print{}
	var p *Prints
	var rows []Row
	for round := range int64(rounds) {
		if round%7 == 0 {
			p = OpenPrints(state, 'p', 1)
		}
		for i := range each {
			row := Row{ID: random.Uint64()/pages*pages + random.Uint64N(usedPages)*1300}
			if i%10 == 9 {
				row = rows[random.IntN(len(rows))]
				row.Check = random.Uint32N(2) // the same row again, or another with its id
			}
			rows, want[row] = append(rows, row), Print{random.Uint64(), random.Uint32()}
			p.Add(0, row, want[row], round)
		}
		p.Flush(round, period)
		commit()
		for range 20 {
			row, before := rows[random.IntN(len(rows))], state.bytes
			if got := p.Find(row); got != want[row] || state.bytes-before > 24*each*printBytes/usedPages {
				t.Fatalf("in round %d, a lookup reads %d bytes and finds %v for %v", round, state.bytes-before, got, want[row])
			}
		}
	}
	for len(p.runs) > 0 {
		p = OpenPrints(state, 'p', 1)
		p.Flush(10*period, period)
	}
	if keysIn(inner) != 1 || p.Forgotten[0] != rounds-1 {
		t.Errorf("%d keys are left, and it has forgotten %v", keysIn(inner), p.Forgotten)
	}
}
