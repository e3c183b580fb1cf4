package shelf

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
)

// randomColumn is all of one style, since that decides how it is packed.
func randomColumn(random *rand.Rand, n int) (v column.Vector) {
	v.Reset([]column.Type{{Kind: column.Text}, column.DecimalType(2)}[random.IntN(2)], n)
	nulls, shift, wide := random.IntN(3), random.IntN(65), random.IntN(4) == 0
	least, spread := []int{1, 31, 250}[random.IntN(3)], []int{1, 3, 10, 400}[random.IntN(4)]
	for r := range n {
		value := column.Value{Number: column.Int(int64(random.Uint64()) >> shift)}
		switch {
		case random.IntN(2) < nulls:
			value = column.Value{Null: true}
		case v.Type.Kind == column.Text:
			value = column.Value{Text: strings.Repeat(string(rune('a'+r%26)), least+random.IntN(spread))}
		case wide:
			value.Number.Hi = random.Int64N(5) - 2
		}
		v.Set(r, value)
	}
	return v
}

func TestBlocksKeepEveryValueThroughAStage(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		store := exchange.NewStore(exchange.Config{Memory: int64(random.IntN(3)) << 15, PageSize: 256, Workers: 1, Dir: t.TempDir()})
		n := 1 + random.IntN(150)
		b := column.Batch{Len: n, Cols: []column.Vector{{Type: column.Type{Kind: column.Integer}}, randomColumn(random, n), randomColumn(random, n)}}
		replacement := randomColumn(random, n)
		var rows, want, got []int32
		for r := range int32(n) {
			if b.Cols[0].Ints = append(b.Cols[0].Ints, int64(r)); random.IntN(5) > 0 {
				if rows = append(rows, r); r%3 > 0 {
					want = append(want, r)
				}
			}
		}
		var hand Hand
		each := func(s *Shelf, visit func(p int, live []int32, orders []int64)) {
			if err := store.Flush(); err != nil {
				t.Fatal(err)
			}
			for p := range s.Blocks.Partitions() {
				reader := new(exchange.Reader).Open(s.Blocks.Set, p)
				for records := reader.Next(); records != nil; records = reader.Next() {
					for _, record := range records {
						live := hand.Take(s, record)
						visit(p, live, hand.Load(0).Cols[0].Ints)
					}
				}
			}
		}
		first := &Shelf{Blocks: store.NewOrdered("first", 4, int64(n)), Columns: store.NewHeap()}
		second := first.Next("second")
		hand.Put(first, &b, rows, []int{0, 1, 2})
		each(first, func(p int, live []int32, orders []int64) {
			changed := &hand.Load(2).Cols[2]
			changed.Reset(replacement.Type, len(orders))
			for r, order := range orders {
				changed.Set(r, replacement.Value(int(order)))
			}
			hand.Return(second, p, slices.DeleteFunc(live, func(r int32) bool { return orders[r]%3 == 0 }), []int{2})
		})
		each(second, func(_ int, live []int32, orders []int64) {
			picked := hand.Pick(live, []int{1, 2})
			for i, r := range live {
				order := int(orders[r])
				if got = append(got, int32(order)); picked.Cols[1].Value(i) != b.Cols[1].Value(order) || picked.Cols[2].Value(i) != replacement.Value(order) {
					t.Fatalf("seed %d: row %d came back changed", seed, order)
				}
			}
		})
		if store.Close(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: rows %v, want %v", seed, got, want)
		}
	}
}
