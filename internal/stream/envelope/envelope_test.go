package envelope

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/change"
)

var (
	id    = change.Column{Name: "id", Kind: change.Integer, Size: 64}
	cents = change.Column{Name: "amount", Kind: change.Decimal, Size: 40, Scale: 2}
	now   = time.UnixMicro(1_795_996_801_000_002)
)

func update(s *change.Schema, before, after change.Row) *change.Change {
	return &change.Change{
		Op: change.Update, Schema: s, Origin: "east/pay_1.trade_7", Namespace: "pay_1", Key: change.Pick(nil, after, s.Key), Before: before, After: after,
		Time: 1_795_996_800_000_009, Seq: 3, Committed: 1_795_996_800_000_001, Txn: "77", Position: "0/16B3748",
	}
}

func TestMessage(t *testing.T) {
	s := change.NewSchema(change.Schema{Table: "trades", Columns: []change.Column{id, cents, {Name: `a"b`, Kind: change.Text}}, Key: []int{0}, Namespaced: true})
	c := update(s, change.AppendNull(change.RowOf("7", "1.50")), change.RowOf("7", "-2.00", ""))
	const key = `{"id":7,"__dbz__physicalTableIdentifier":"pay_1"}`
	const value = `{"before":{"id":7,"amount":"1.50","a\"b":null},"after":{"id":7,"amount":"-2.00","a\"b":""},` +
		`"source":{"version":"1","connector":"tieout","name":"pay","server":"east","db":"pay_1","schema":"pay_1","table":"trade_7",` +
		`"ts_ms":1795996800000,"ts_us":1795996800000001,"ts_ns":1795996800000001000,"snapshot":"false","sequence":"[\"1795996800000009\",\"3\"]",` +
		`"txn":"77","position":"0/16B3748"},"transaction":null,"op":"u","ts_ms":1795996801000,"ts_us":1795996801000002,"ts_ns":1795996801000002000}`
	for _, schemas := range []bool{false, true} {
		w := NewWriter(s, Style{Name: "pay", Topic: "pay-1.trades", Schemas: schemas})
		gotKey, identity, _ := w.AppendKey(nil, c)
		gotValue, _ := w.AppendValue(nil, c, now)
		if !json.Valid(gotKey) || !json.Valid(gotValue) || string(identity) != key {
			t.Fatalf("key %s, identity %s, value %s", gotKey, identity, gotValue)
		}
		if schemas {
			if name := gjson.GetBytes(gotValue, "schema.name").Str; name != "pay_1.trades.Envelope" {
				t.Errorf("the schema is called %s", name)
			}
			gotKey, gotValue = []byte(gjson.GetBytes(gotKey, "payload").Raw), []byte(gjson.GetBytes(gotValue, "payload").Raw)
		}
		if string(gotKey) != key || string(gotValue) != value {
			t.Errorf("with schemas %v:\n%s\n%s", schemas, gotKey, gotValue)
		}
	}
}

func TestValues(t *testing.T) {
	date, clock, local, instant := change.Column{Kind: change.Date}, change.Column{Kind: change.Time}, change.Column{Kind: change.Timestamp}, change.Column{Kind: change.Instant}
	millis, nanos := change.Column{Kind: change.Timestamp, Scale: 3}, change.Column{Kind: change.Timestamp, Scale: 9}
	for _, c := range []struct {
		change.Column
		cell, want string // "" if it is refused
	}{
		{cents, "0.00", `"AA=="`}, {cents, "1.27", `"fw=="`}, {cents, "1.28", `"AIA="`}, {cents, "-1.28", `"gA=="`}, {cents, "-1.29", `"/38="`},
		{cents, "184467440737095516.16", `"AQAAAAAAAAAA"`}, {cents, "-184467440737095516.16", `"/wAAAAAAAAAA"`}, {cents, "NaN", ""}, {cents, "1.5", ""},
		{change.Column{Kind: change.Decimal}, "-0.001", `{"scale":3,"value":"/w=="}`},
		{date, "1969-12-31", "-1"}, {date, "0001-12-31 BC", "-719163"}, {date, "2026-00-00", "null"}, {date, "2026-02-30", ""},
		{clock, "-00:00:01.5", "-1500000"}, {clock, "838:59:59", "3020399000000"},
		{local, "1969-12-31 23:59:59.5", "-500000"}, {local, "2026-11-30 00:00:00.0000001", ""}, {local, "infinity", "9223372036854775807"},
		{millis, "1970-01-01 00:00:01.25", "1250"}, {millis, "1970-01-01 00:00:01.2501", ""},
		{nanos, "1970-01-01 00:00:01.000000001", "1000000001"}, {nanos, "9999-01-01 00:00:00", ""},
		{instant, "0044-03-15T12:00:00Z BC", `"-0043-03-15T12:00:00Z"`}, {instant, "10000-01-01T00:00:00.5Z", `"+10000-01-01T00:00:00.500000Z"`},
		{instant, "0000-00-00T00:00:00Z", "null"},
	} {
		c.Name = "x"
		s := change.NewSchema(change.Schema{Columns: []change.Column{id, c.Column}, Key: []int{0}})
		value, bad := NewWriter(s, Style{Precise: true}).AppendValue(nil, update(s, nil, change.RowOf("1", c.cell)), now)
		if got := gjson.GetBytes(value, "after.x").Raw; got != c.want || (bad != nil) != (c.want == "") {
			t.Errorf("%s %s is written as %s, not %s: %v", c.Kind, c.cell, got, c.want, bad)
		}
	}
}

func TestZeroDateIsNoKey(t *testing.T) {
	s := change.NewSchema(change.Schema{Columns: []change.Column{{Name: "day", Kind: change.Date}}, Key: []int{0}})
	if _, _, bad := NewWriter(s, Style{}).AppendKey(nil, update(s, nil, change.RowOf("2026-00-00"))); bad == nil || !strings.Contains(bad.Problem, "share a key") {
		t.Error(bad)
	}
}

func TestNothingIsAllocated(t *testing.T) {
	s := change.NewSchema(change.Schema{Columns: []change.Column{id, cents, {Name: "at", Kind: change.Timestamp}, {Name: "raw", Kind: change.Bytes}}, Key: []int{0}})
	c := update(s, change.RowOf("1", "-1.00", "2026-11-30 00:00:00", "x"), change.RowOf("1", "123456789012345678901234567890.12", "2026-11-30 00:00:01.5", "y"))
	w, room := NewWriter(s, Style{Schemas: true, Precise: true}), make([]byte, 0, 1<<14)
	if n := testing.AllocsPerRun(10, func() {
		key, _, _ := w.AppendKey(room, c)
		_, _ = w.AppendValue(key, c, now)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
