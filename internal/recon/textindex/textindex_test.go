package textindex

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/likeness"
)

type testRow struct {
	key   uint64
	text  string
	value int64
}

func build(t Test, rows []testRow, firstID int) *Index {
	b := NewBuilder(t)
	for i, r := range rows {
		b.Add(r.key, r.text, r.value, uint32(firstID+i))
	}
	return b.Finish()
}

var alphabets = [][]rune{[]rune("ab"), []rune("abcd "), []rune("abcdefghijklmnopqrstuvwxyz0123  "), []rune("华信科技北京有限公司é-x")}

// relatives returns texts that are a few edits or a missing stretch away from each other.
func relatives(rng *rand.Rand, count, longest int) []testRow {
	alphabet := alphabets[rng.IntN(len(alphabets))]
	letter := func() rune { return alphabet[rng.IntN(len(alphabet))] }
	rows := make([]testRow, count)
	for i := range rows {
		var text []rune
		if i < 3 {
			for range rng.IntN(longest + 1) {
				text = append(text, letter())
			}
		} else {
			text = []rune(rows[rng.IntN(i)].text)
		}
		for range rng.IntN(3 + len(text)/8) {
			switch at := rng.IntN(len(text) + 1); {
			case at == len(text) || rng.IntN(4) == 0:
				text = slices.Insert(text, at, letter())
			case at > 0 && rng.IntN(2) == 0:
				text[at-1], text[at] = text[at], text[at-1]
			case rng.IntN(2) == 0:
				text[at] = letter()
			default:
				text = slices.Delete(text, at, at+1+rng.IntN(2)*rng.IntN(len(text)-at))
			}
		}
		rows[i] = testRow{uint64(rng.IntN(8) / 7), string(text), int64(rng.IntN(5) - 2)}
	}
	return rows
}

func TestFindsWhatAllPairsFind(t *testing.T) {
	var scorer likeness.Scorer
	pairs := map[bool]int{}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		rows := relatives(rng, 48, []int{4, 8, 12, 16, 24, 40, 12, 16, 24, 40, 60, 170}[rng.IntN(12)])
		// A threshold that some pair only just meets is the likeliest to lose it.
		edge, _ := scorer.Score(rows[rng.IntN(len(rows))].text, rows[rng.IntN(len(rows))].text)
		test := Test{[]int{0, edge, edge, 1 + rng.IntN(likeness.Same), 7000 + 500*rng.IntN(7)}[rng.IntN(5)]}
		whole, split := build(test, rows, 0).NewProber(), rng.IntN(len(rows))
		head, tail := build(test, rows[:split], 0).NewProber(), build(test, rows[split:], split).NewProber()
		for _, probe := range rows[:24] {
			low, high := int64(math.MinInt64), int64(math.MaxInt64)
			if rng.IntN(3) == 0 {
				low, high = probe.value-rng.Int64N(2), probe.value+rng.Int64N(3)-1
			}
			if test.Least == 0 {
				probe.text += rows[rng.IntN(len(rows))].text + probe.text
			}
			var want []uint32
			for id, r := range rows {
				meets := r.text != "" && strings.Contains(probe.text, r.text)
				if test.Least > 0 {
					score, ok := scorer.Score(probe.text, r.text)
					meets = ok && score >= test.Least
				}
				if meets && r.key == probe.key && low <= r.value && r.value <= high {
					want = append(want, uint32(id))
				}
			}
			pairs[test.Least > 0] += len(want)
			got, work := whole.Find(probe.key, probe.text, low, high)
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, least %d: %q finds %v, want %v of %+v", seed, test.Least, probe.text, got, want, rows)
			}
			_, headWork := head.Find(probe.key, probe.text, low, high)
			if _, tailWork := tail.Find(probe.key, probe.text, low, high); work != headWork+tailWork || work < int64(len(want)) {
				t.Fatalf("seed %d: %d rows took %d steps, but %d + %d in two blocks", seed, len(want), work, headWork, tailWork)
			}
		}
	}
	if pairs[false] < 2500 || pairs[true] < 25_000 {
		t.Errorf("too few pairs to prove much: %v", pairs)
	}
}

func TestKeysAndValuesNarrowTheSearch(t *testing.T) {
	for _, test := range []Test{{0}, {8000}} {
		var rows []testRow
		for i := range 10_000 {
			rows = append(rows, testRow{uint64(i % 100), "John Smith", int64(i / 100)})
		}
		ids, work := build(test, rows, 0).NewProber().Find(7, "John Smith", 3, 4)
		if !slices.Equal(ids, []uint32{307, 407}) || work > 10 {
			t.Errorf("least %d: found %v in %d steps", test.Least, ids, work)
		}
	}
}

func TestBytesCoverTheIndex(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, test := range []Test{{0}, {5000}, {9000}} {
		rows := relatives(rand.New(rand.NewPCG(2, 2)), 30_000, 30)
		before, b := heap(), NewBuilder(test)
		for i, r := range rows {
			b.Add(uint64(i), r.text, r.value, uint32(i))
		}
		stated, ix := b.Bytes(), b.Finish()
		if held := heap() - before; held > stated+stated/20 || held < stated/2 {
			t.Errorf("least %d: holds %d bytes, and stated %d", test.Least, held, stated)
		}
		runtime.KeepAlive(ix)
		runtime.KeepAlive(rows)
	}
}
