package parquet

import (
	"math/big"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/stream/change"
)

func TestDecimalsAreExactOrUnfit(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for _, c := range []struct {
		text             string
		precision, scale int
		want             string
	}{
		{"-0.01", 2, 2, "-1"}, {"1.5", 12, 3, "1500"}, {"1.500", 3, 1, "15"}, {"-0", 5, 0, "0"},
		{nines, 38, 0, nines}, {"-0." + nines, 38, 38, "-" + nines}, {"-18446744073709551616", 20, 0, "-18446744073709551616"},
		{"1.005", 12, 2, ""}, {"100.00", 4, 2, ""}, {"1" + nines, 38, 0, ""}, {"NaN", 12, 2, ""}, {"1e3", 12, 2, ""}, {"-", 12, 2, ""}, {"1.2.3", 12, 4, ""},
	} {
		high, low, ok := unscaled(c.text, c.precision, c.scale)
		n := big.NewInt(int64(high))
		if n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(low)); ok != (c.want != "") || ok && n.String() != c.want {
			t.Errorf("%s as decimal(%d,%d) is %v, %t", c.text, c.precision, c.scale, n, ok)
		}
	}
}

func TestDecimalsTakeTheLeastTypeThatHoldsThem(t *testing.T) {
	for precision, want := range map[int]pq.Kind{3: pq.Int32, 9: pq.Int32, 10: pq.Int64, 18: pq.Int64} {
		node, convert := decimal(precision, 2)
		value, ok := convert("-" + strings.Repeat("9", precision-2) + ".99")
		if !ok || node.Type().Kind() != want || value.Kind() != want || value.String() != "-"+strings.Repeat("9", precision) {
			t.Errorf("a decimal of %d digits is %v of kind %v, in a column of %v", precision, value, value.Kind(), node.Type())
		}
	}
}

func TestUsualValuesAreTypedWithoutAllocating(t *testing.T) {
	s := change.NewSchema(change.Schema{Key: []int{0}, Columns: []change.Column{
		{Name: "id", Kind: change.Integer, Size: 64, Unsigned: true}, {Name: "amount", Kind: change.Decimal, Size: 12, Scale: 2},
		{Name: "day", Kind: change.Date}, {Name: "local", Kind: change.Timestamp}, {Name: "moment", Kind: change.Instant}, {Name: "rate", Kind: change.Float, Size: 64},
	}})
	e, _ := newEncoder(s)
	c := &change.Change{Op: change.Insert, Schema: s, After: change.RowOf("18446744073709551615", "-1.25", "1969-12-31", "2026-11-30 23:59:59.25", "2026-11-30T23:59:59.000001Z", "-Infinity")}
	if allocations := testing.AllocsPerRun(10, func() { e.rowOf(c) }); allocations > 0 || len(e.unfit) > 0 {
		t.Errorf("%v allocations, and unfit values %s", allocations, e.unfit)
	}
}
