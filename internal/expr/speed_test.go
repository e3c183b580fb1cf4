package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var hotExpressions = []string{
	"qty = 0",
	"store = 'S0007'",
	"store in ('S0001', 'S0002', 'S0003')",
	"store like 'S00%'",
	"store like '%WEB%'",
	"remark like '%重复下单%'",
	"abs(price - (cash + rebate)) <= 0.05",
	"qty > 2 and store <> 'S0001' or price < 10",
	"upper(currency)",
	"substr(ref, 5, 16)",
	"price * (qty - 1) - rebate",
	"round(price / 3, 2)",
	"ref || '/' || currency",
	"coalesce(remark, store)",
	"case when qty > 2 then price else 0 end",
	"sold + 1",
	"year(sold)",
	"cast(left(right(ref, 6), 4) as integer)",
	"cast(price as text)",
}

func orders(t testing.TB, rows int) *table {
	rng := rand.New(rand.NewPCG(1, 0))
	var b strings.Builder
	b.WriteString("ref text|store text|currency text|remark text|price decimal(2)|cash decimal(2)|rebate decimal(2)|qty integer|sold date\n")
	for range rows {
		fmt.Fprintf(&b, "PAY-%016d|S%04d|%s|%s|%d.99|%d.50|0.%02d|%d|2026-01-%02d\n", rng.Int64N(1e16), rng.IntN(640),
			pick(rng, "CNY", "CNY", "cny"), pick(rng, "", "", "门店自提，请核对", "leave at the door"),
			rng.IntN(500), rng.IntN(500), rng.IntN(100), rng.IntN(6), 1+rng.IntN(31))
	}
	return readTable(t, b.String())
}

func runner(t testing.TB, tab *table, src string, rows []int32) func() {
	e, in := tab.must(t, src), tab.input()
	var ev Evaluator
	return func() {
		if ev.Reset(); e.Type == booleanType {
			ev.Filter(e, in, rows)
		} else {
			ev.Eval(e, in, rows)
		}
	}
}

func TestWarmEvaluatorDoesNotAllocate(t *testing.T) {
	tab := orders(t, 300)
	for _, src := range hotExpressions {
		run := runner(t, tab, src, tab.rows())
		for range 10 { // vectors swap roles, and each must grow once
			run()
		}
		if n := testing.AllocsPerRun(5, run); n != 0 {
			t.Errorf("%s allocates %v times a batch", src, n)
		}
	}
}

func BenchmarkExpressions(b *testing.B) {
	tab := orders(b, 2000)
	for _, src := range hotExpressions {
		b.Run(strings.ReplaceAll(src, "/", "÷"), func(b *testing.B) {
			run := runner(b, tab, src, tab.rows())
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tab.batch.Len), "ns/row")
		})
	}
}
