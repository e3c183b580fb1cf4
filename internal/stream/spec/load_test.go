package spec

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func parse(t *testing.T, path, text string) *Capture {
	t.Helper()
	c, err := Parse(path, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheShortestFileGetsEveryDefault(t *testing.T) {
	dir := t.TempDir()
	c := parse(t, filepath.Join(dir, "My Shop.yaml"), "sources:\n  db: postgres://db.example/shop\ntables:\n  orders: public.orders\n")
	equal(t, "names", []string{c.Name, c.State}, []string{"my-shop", filepath.Join(dir, "my-shop-state")})
	equal(t, "times", []time.Duration{c.Heartbeat, c.Retention, c.Slice}, []time.Duration{500 * time.Millisecond, 7 * day, 10 * time.Minute})
	equal(t, "the rest", []any{c.Chunk, c.Kafka == nil, c.Leases == nil, len(c.Sinks)}, []any{8192, true, true, 0})
	equal(t, "source", *c.Source("db"), Source{
		Name: "db", Address: Address{URL: "postgres://db.example/shop", Place: fault.Place{File: c.File, Line: 2, Column: 7}},
		Markers: "tieout.markers", Slot: "tieout_my_shop_db", Publication: "tieout_my_shop_db", Zone: time.UTC,
	})
	equal(t, "table", *c.Table("orders"), Table{
		Name: "orders", Place: fault.Place{File: c.File, Line: 4, Column: 3}, From: []string{"public.orders"}, Sources: []string{"db"}, Partitions: 4, sorted: true,
	})
}

func TestEveryKeyIsRead(t *testing.T) {
	c, err := Load("testdata/whole.yaml")
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs("testdata")
	equal(t, "capture", []any{c.Name, c.State, c.Heartbeat, c.Retention, c.Slice, c.Chunk, c.Kafka.Producing, c.Leases.Connection, c.Leases.Term},
		[]any{"payments", filepath.Join(dir, "var", "state"), 250 * time.Millisecond, 36 * time.Hour, time.Minute, 1000, Producing{3, "zstd"}, "control", 5 * time.Second})

	pay, core := c.Source("pay-09"), c.Source("core")
	equal(t, "a source of a range", []string{pay.URL, pay.Replicas[0].URL, pay.Markers}, []string{"mysql://pay-09.example:3302", "mysql://pay-09-b.example", "ops.marks"})
	equal(t, "topics", []any{core.Format, core.Topics, core.Lateness, core.Zone.String(), core.Types["amount"]},
		[]any{"goldengate", []string{"core.trades"}, 30 * time.Second, "Asia/Shanghai", change.Column{Name: "AMOUNT", Kind: change.Decimal, Size: 18, Scale: 2}})
	equal(t, "topics' mends", []any{core.Decimals, core.Widths, core.Skip}, []any{"precise", map[string]int{"core.trades": 12}, []string{"core.trades/0/41"}})

	trades, refunds := c.Table("trades"), c.Table("refunds")
	equal(t, "trades", []any{trades.Sources, trades.Key, trades.PartitionBy, trades.Partitions, trades.NamespaceOf("a", "b", "c"), c.Table("orders").Omit},
		[]any{[]string{"core", "pay-08", "pay-09", "pay-10"}, []string{"id"}, []string{"merchant_id"}, 16, "a/b", []string{"card_number"}})
	if &trades.Sources[0] != &refunds.Sources[0] {
		t.Error("two ways to write the same sources gave two slices")
	}
	equal(t, "matches", []bool{trades.Matches("pay-10", "PAY_1", "trade_7"), trades.Matches("pay-10", "pay_1", "trade_7_old"), trades.Matches("shop", "pay_1", "trade_7")}, []bool{true, false, false})

	alerts, theirs, lake := c.Sink("alerts"), c.Sink("theirs"), c.Sink("lake")
	equal(t, "warehouse", []any{c.Sinks[0].Kind, c.Sinks[0].Tables, c.Sinks[0].PlaceOf("x"), c.Sinks[0].Since}, []any{"postgres", []string{"orders", "trades", "refunds"}, "x", int64(bus.Beginning)})
	equal(t, "lake", []any{lake.Kind, lake.URL, lake.Every}, []any{"parquet", filepath.Join(dir, "lake"), time.Minute})
	equal(t, "alerts", []any{alerts.Tables, alerts.Since, alerts.Secret}, []any{[]string{"refunds"}, time.Date(2026, 11, 30, 8, 0, 0, 0, time.UTC).UnixMicro(), "HOOK_SECRET"})
	equal(t, "theirs", []any{theirs.URL, theirs.PlaceOf("x"), theirs.Producing, theirs.Schemas, theirs.Decimals}, []any{"kafka://broker.example", "payments.debezium.x", Producing{3, "zstd"}, true, "string"})
}

func TestRefusals(t *testing.T) {
	const path = "testdata/refused.txt"
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []string
	for whole := range strings.SplitSeq(strings.TrimSpace(string(want)), "\n\n") {
		file, _, _ := strings.Cut(whole, "----")
		_, err := Parse("refused.yaml", []byte(file))
		said := fmt.Sprint(err)
		if err == nil || strings.Contains(said, "hunter2") {
			t.Errorf("%s\nwas accepted, or its password shown: %s", file, said)
		}
		cases = append(cases, file+"----\n"+said)
		if cases[len(cases)-1] != whole && os.Getenv("UPDATE") == "" {
			t.Errorf("got:\n%s\nwant:\n%s", said, whole)
		}
	}
	if os.Getenv("UPDATE") != "" {
		if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTenThousandSourcesShareOneList(t *testing.T) {
	text := "sources:\n  other: mysql://other\n  pay-{0..9999}: mysql://pay-{0..9999}.example\ntables:\n"
	for i := range 30 {
		text += fmt.Sprintf("  t%d: {from: pay.t%d_*, sources: pay-*}\n", i, i)
	}
	c := parse(t, "big.yaml", text)
	first, last := c.Tables[0].Sources, c.Tables[29].Sources
	if len(first) != 10_000 || !slices.IsSorted(first) || &first[0] != &last[0] {
		t.Errorf("%d sources, unsorted or not shared", len(first))
	}
	equal(t, "look-ups", []any{c.Source("pay-777").URL, c.Source("pay-10000") == nil, c.Tables[3].FedBy("pay-9"), c.Tables[3].FedBy("other")},
		[]any{"mysql://pay-777.example", true, true, false})
}

func TestLookUpsInACaptureBuiltByHand(t *testing.T) {
	c := &Capture{Sources: []*Source{{Name: "z"}, {Name: "a"}}}
	table := &Table{From: []string{"d.t"}, Sources: []string{"z", "m", "a"}}
	equal(t, "look-ups", []any{c.Source("a"), c.Source("b") == nil, table.Matches("z", "d", "t"), table.Matches("b", "d", "t")}, []any{c.Sources[1], true, true, false})
}

func TestLongNamesGetSlotsOfTheirOwn(t *testing.T) {
	long := strings.Repeat("n", 47)
	a, b := usualSlot(long, long+"a"), usualSlot(long, long+"b")
	if a == b || !slotName.MatchString(a) {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 11, 30, 12, 0, 0, 0, time.UTC)
	ago := func(d time.Duration) int64 { return now.Add(-d).UnixMicro() }
	for text, want := range map[string]int64{
		"oldest": bus.Oldest, "now": bus.Latest, "beginning": bus.Beginning, "90s": ago(90 * time.Second), "2d ago": ago(2 * day),
		"2026-11-30": ago(12 * time.Hour), "2026-11-30 19:00+08:00": ago(time.Hour), "2026-11-30T11:59:59.999999Z": ago(time.Microsecond),
	} {
		got, err := ParseSince(text, now)
		equal(t, text, []any{got, err}, []any{want, nil})
	}
	for _, text := range []string{"", "5", "-5m", "2026-11-30T09:00:00", "1969-01-01", "65000d", "yesterday"} {
		if got, err := ParseSince(text, now); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"whole.yaml", "refused.txt"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		for whole := range strings.SplitSeq(string(text), "\n\n") {
			file, _, _ := strings.Cut(whole, "----")
			f.Add(file)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("f.yaml", []byte(text))
		if err != nil {
			return
		}
		if len(c.Sources) == 0 || len(c.Tables) == 0 {
			t.Error("a capture of nothing was accepted")
		}
		for _, table := range c.Tables {
			if len(table.From) == 0 || len(table.Sources) == 0 || !isName(table.Name) {
				t.Errorf("accepted %+v", table)
			}
		}
	})
}

func TestTheExamplesLoad(t *testing.T) {
	for name, sources := range map[string]int{"shop": 1, "payments": 1001} {
		c, err := Load("../../../examples/capture/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, len(c.Sources), sources)
	}
}
