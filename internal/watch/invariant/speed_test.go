package invariant

import (
	"fmt"
	"testing"

	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// An operation is one change. Rounds have 10,000, and their state is on disk.
func benchmark(b *testing.B, text string, write func(w *world, at int64, n int)) {
	w := newWorld(b, jobtest.Options{OnDisk: true}, text)
	w.put(1, pools, "1 99999999999.00")
	for n := 0; n < b.N; {
		b.StopTimer()
		for ; n < b.N && len(w.waiting) < 10_000 || n%3 != 0; n++ {
			write(w, int64(2+n/3), n)
		}
		b.StartTimer()
		w.through(int64(2 + (n-1)/3))
	}
	if len(w.Reports) > 0 {
		b.Fatal(w.Reports[0].Detail)
	}
}

func BenchmarkOneChange(b *testing.B) {
	benchmark(b, "invariants: {positive: {changes: prizes, check: amount > 0}}", payPrize)
}

func BenchmarkOnePool(b *testing.B) { benchmark(b, poolRule, payPrize) }

func payPrize(w *world, at int64, n int) {
	w.add(at, prizes, nil, rowOf(fmt.Sprint(n, " 1 1.00 paid")))
}

func BenchmarkTransfers(b *testing.B) {
	benchmark(b, transferRule, func(w *world, at int64, n int) {
		switch n % 3 {
		case 0:
			w.add(at, transfers, nil, rowOf(fmt.Sprint(n/3, " 1 2 1.00")))
		case 1:
			w.add(at, accounts, rowOf("1 5.00 0"), rowOf(fmt.Sprint("1 4.00 ", n/3)))
		default:
			w.add(at, accounts, rowOf("2 5.00 0"), rowOf(fmt.Sprint("2 6.00 ", n/3)))
		}
	})
}
