package keyed

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

const open = -1000

type tier struct {
	key       string
	low, high int64
}

func tableOf(tiers []tier, lower, upper int) *Table {
	integer := column.Type{Kind: column.Integer}
	t := &Table{Name: "t", Names: []string{"key", "low", "high"}, Types: []column.Type{{Kind: column.Text}, integer, integer},
		Key: []int{0}, Lower: lower, Upper: upper, MaxAge: None}
	var b column.Batch
	b.Shape(1, 3)
	for i, row := range tiers {
		for c, v := range []column.Value{{Text: row.key}, {Number: column.Int(row.low), Null: row.low == open}, {Number: column.Int(row.high), Null: row.high == open}} {
			b.Cols[c].Reset(t.Types[c], 1)
			b.Cols[c].Set(0, v)
		}
		t.Add(&b, 0, fault.Place{File: "t.csv", Line: int64(i + 2)})
	}
	return t
}

func TestFindAgainstAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var tiers []tier
	for key := range 100 {
		for low := random.Int64N(9) - 20; low < 20; low += 4 + random.Int64N(9) {
			tiers = append(tiers, tier{fmt.Sprint(key), low, low + random.Int64N(4)})
		}
	}
	random.Shuffle(len(tiers), func(i, j int) { tiers[i], tiers[j] = tiers[j], tiers[i] })
	for _, bounds := range [][2]int{{1, None}, {None, 2}, {1, 2}} {
		table := tableOf(tiers, bounds[0], bounds[1])
		if err := table.Index(); err != nil {
			t.Fatal(err)
		}
		for range 5000 {
			key, halves, want := fmt.Sprint(random.IntN(110)), random.Int64N(100)-50, None
			for i, row := range tiers {
				holds := row.key == key && (bounds[0] == None || 2*row.low <= halves) && (bounds[1] == None || halves <= 2*row.high)
				if holds && (want == None || (row.low > tiers[want].low) == (bounds[0] != None)) {
					want = i
				}
			}
			if got, _ := table.Find([]column.Value{{Text: key}}, Point{column.Int(halves >> 1), column.Int((halves + 1) >> 1)}); got != want {
				t.Fatalf("bounds %v: %s at %d/2 finds row %d, want %d", bounds, key, halves, got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		tiers        []tier
		lower, upper int
		want         string
	}{
		{[]tier{{"a", 1, 2}, {"b", 1, 2}, {"a", 3, 4}}, None, None, `t.csv:4: the lookup "t" repeats the key key "a", which is at t.csv:2 too`},
		{[]tier{{"a", 1, open}, {"a", 3, open}}, None, 2, `repeats the key key "a", an empty high`},
		{[]tier{{"a", 100, 500}, {"a", open, 100}}, 1, 2, `t.csv:2: the lookup "t" has a range, key "a", low 100, high 500, that overlaps the one at t.csv:3`},
		{[]tier{{"a", 2, 1}}, 1, 2, "ends before it starts"},
	} {
		if err := tableOf(c.tiers, c.lower, c.upper).Index(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v gave %v, want %s", c.tiers, err, c.want)
		}
	}
}
