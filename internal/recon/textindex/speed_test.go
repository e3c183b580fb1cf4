package textindex

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// A stock makes up names of one kind.
type stock struct {
	name string
	next func() string
}

func stocks(rng *rand.Rand) []stock {
	oneOf := func(list []string) string { return list[rng.IntN(len(list))] }
	several := func(list []string, least, most int) (s string) {
		for range least + rng.IntN(most-least+1) {
			s += oneOf(list)
		}
		return s
	}
	listOf := func(n int, next func() string) (list []string) {
		for range n {
			list = append(list, next())
		}
		return list
	}
	letters, vowels := strings.Split("abcdefghijklmnopqrstuvwxyz", ""), strings.Split("aeiou", "")
	syllables := listOf(60, func() string { return oneOf(letters) + oneOf(vowels) + several([]string{"", "", "n", "r", "l"}, 1, 1) })
	han := listOf(600, func() string { return string(0x4e00 + rng.Int32N(20_000)) })
	word := func() string { return several(syllables, 2, 4) }
	firsts, surnames := listOf(300, word), listOf(2000, word)
	cities, trades := listOf(40, func() string { return several(han, 2, 3) }), listOf(40, func() string { return several(han, 2, 4) })
	return []stock{
		{"letters", func() string { return several(letters, 5, 8) + " " + several(letters, 6, 10) }},
		{"syllables", func() string { return word() + " " + word() }},
		{"people", func() string { return oneOf(firsts) + " " + oneOf(surnames) + " " + oneOf(surnames) }},
		{"firms", func() string { return word() + " " + word() + " " + oneOf(firsts[:20]) + " Ltd" }},
		{"chinese", func() string { return oneOf(cities) + several(han, 2, 4) + oneOf(trades) + "有限公司" }},
		{"references", func() string {
			return fmt.Sprintf("%s%0*d", oneOf([]string{"INV-2026-", "PO", "订单", ""}), 7+rng.IntN(20), rng.IntN(1e7))
		}},
	}
}

// BenchmarkFind gives the time for a probe among a hundred thousand rows and among a million.
func BenchmarkFind(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, s := range stocks(rng) {
		tests := []Test{{8000}, {8500}, {9000}}
		if s.name == "references" {
			tests = []Test{{0}}
		}
		for _, test := range tests {
			for _, rows := range []int{100_000, 1_000_000} {
				b.Run(fmt.Sprintf("%s/%d/%d", s.name, test.Least, rows), func(b *testing.B) { benchmarkFind(b, s, test, rows) })
			}
		}
	}
}

func benchmarkFind(b *testing.B, s stock, test Test, rows int) {
	texts := make([]string, rows)
	for i := range texts {
		texts[i] = s.next()
	}
	start, builder := time.Now(), NewBuilder(test)
	for i, text := range texts {
		builder.Add(0, text, 0, uint32(i))
	}
	bytes, p := builder.Bytes(), builder.Finish().NewProber()
	building := time.Since(start)
	var found, work int64
	for i := 0; b.Loop(); i++ {
		text := texts[i%rows]
		if test.Least == 0 {
			text = "SEPA CREDIT 2026-11-30 PAYMENT FOR " + text + " THANK YOU 4471 0093"
		}
		ids, steps := p.Find(0, text, 0, 0)
		found, work = found+int64(len(ids)), work+steps
	}
	b.ReportMetric(float64(building)/float64(rows), "build-ns/row")
	b.ReportMetric(float64(bytes)/float64(rows), "B/row")
	b.ReportMetric(float64(found)/float64(b.N), "found/op")
	b.ReportMetric(float64(work)/float64(b.N), "work/op")
}
