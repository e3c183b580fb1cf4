package sinktest

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

var (
	id     = change.Column{Name: "id", Kind: change.Integer, Size: 64}
	amount = change.Column{Name: "amount", Kind: change.Decimal, Size: 12, Scale: 2}
	memo   = text("memo")
)

func text(name string) change.Column { return change.Column{Name: name, Kind: change.Text} }

// table has its first column as its key.
func table(name string, columns ...change.Column) *change.Schema {
	return change.NewSchema(change.Schema{Table: name, Columns: columns, Key: []int{0}, Merged: true})
}

var samples = []struct {
	change.Column
	values []string
}{
	{change.Column{Name: "flag", Kind: change.Boolean}, []string{"true", "false"}},
	{change.Column{Name: "tiny", Kind: change.Integer, Size: 8}, []string{"-128", "127", "0"}},
	{change.Column{Name: "unsigned_int", Kind: change.Integer, Size: 32, Unsigned: true}, []string{"4294967295"}},
	{change.Column{Name: "big", Kind: change.Integer, Size: 64}, []string{"-9223372036854775808", "9223372036854775807", "9007199254740993"}},
	{change.Column{Name: "unsigned_big", Kind: change.Integer, Size: 64, Unsigned: true}, []string{"18446744073709551615", "0"}},
	{amount, []string{"0.00", "-0.01", "9999999999.99", "100.00"}},
	{change.Column{Name: "vast", Kind: change.Decimal, Size: 65, Scale: 30}, []string{
		strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "-0." + strings.Repeat("0", 29) + "1",
	}},
	{change.Column{Name: "any_number", Kind: change.Decimal}, []string{"1.5", "-12345678901234567890.123456789", "0." + strings.Repeat("0", 39) + "1", "NaN"}},
	{change.Column{Name: "single", Kind: change.Float, Size: 32}, []string{"0.1", "16777216", "1.2345678", "3.4028235e+38", "-1e-07"}},
	{change.Column{Name: "double", Kind: change.Float, Size: 64}, []string{
		"0", "0.30000000000000004", "100000000000000000000", "1.7976931348623157e+308", "5e-324", "NaN", "Infinity", "-Infinity",
	}},
	{memo, []string{
		"", " ", "NULL", `\N`, "null", "tail  ", "咖啡😀", "a\x00b", "tab\tline\nreturn\r\x1a\u2028", `'"\` + "`?%_{},$1", "'); drop table trades; --",
		strings.Repeat("long 长 ", 20_000),
	}},
	{change.Column{Name: "reference", Kind: change.Text, Type: "uuid"}, []string{"123e4567-e89b-12d3-a456-426614174000"}},
	{change.Column{Name: "state", Kind: change.Text, Type: "enum"}, []string{"paid", ""}},
	{change.Column{Name: "raw", Kind: change.Bytes}, []string{"", "\x00", "\xff\xfe\x00'\\\x80 ", `\x41`, strings.Repeat("\x00\xc3", 40_000)}},
	{change.Column{Name: "day", Kind: change.Date}, []string{"2026-11-30", "1969-12-31", "0001-01-01", "9999-12-31", "0000-00-00", "2026-00-00", "infinity"}},
	{change.Column{Name: "clock", Kind: change.Time}, []string{"00:00:00", "23:59:59.999999", "12:00:00.25", "24:00:00", "838:59:59", "-00:00:01.5"}},
	{change.Column{Name: "local", Kind: change.Timestamp}, []string{
		"2026-03-29 02:30:00", "1969-12-31 23:59:59.5", "1000-01-01 00:00:00", "9999-12-31 23:59:59.999999", "2026-11-30 23:59:59.123456789", "0000-00-00 00:00:00", "-infinity",
	}},
	{change.Column{Name: "moment", Kind: change.Instant}, []string{"2026-11-30T23:59:59.25Z", "1970-01-01T00:00:00Z", "1901-01-01T00:00:00.000001Z", "2106-02-07T06:28:16Z", "infinity"}},
	{change.Column{Name: "document", Kind: change.JSON}, []string{
		"null", `""`, "{}", `{"b": [1, 2.5, null], "aa": {"é": "😀\n\""}}`, "18446744073709551615", `{"exact": 0.12345678901234567890123}`, `"\u0000"`,
	}},
}

func awkwardValues(r *trial) {
	columns := []change.Column{id}
	for _, sample := range samples {
		columns = append(columns, sample.Column)
	}
	s, n := table(trades, columns...), 1000
	refused := map[string][]Values{}
	r.insert(s, Values{"id": "0"})
	for _, sample := range samples {
		for _, value := range sample.values {
			n++
			if row := (Values{"id": strconv.Itoa(n), sample.Name: value}); r.Refuses != nil && r.Refuses(sample.Column, value) {
				refused[sample.Name] = append(refused[sample.Name], row)
			} else {
				r.insert(s, row)
			}
		}
	}
	r.deliver()

	for column, rows := range refused {
		for _, row := range rows {
			batch := &feed.Batch{Changes: []change.Change{r.next(change.Insert, s, nil, row)}, Position: position(r.sent + 1)}
			err := r.owner.Apply(r.Context(), batch)
			if err == nil && r.Settle != nil {
				err = r.Settle(r.bare())
			}
			stop, _ := errors.AsType[*sink.Stop](err)
			unnamed := func(word string) bool { return !strings.Contains(stop.Fault.Problem, word) }
			if stop == nil || stop.Fault.Mend == "" || slices.ContainsFunc([]string{trades, "id=" + row["id"], strconv.Quote(column)}, unnamed) {
				r.Fatalf("%q should stop the sink, with the table, the key, the column and a mend: %v", row, err)
			}
			r.restart()
			r.send(len(r.history), nil)
		}
	}
	r.deliver()
}

// awkwardKeys has identities that a careless sink would take for one.
func awkwardKeys(r *trial) {
	s := change.NewSchema(change.Schema{
		Table: trades, Columns: []change.Column{memo, {Name: "tag", Kind: change.Bytes}, text("code")}, Key: []int{2, 1}, Namespaced: true, Merged: true,
	})
	plain := table(refunds, change.Column{Name: "id", Kind: change.Integer, Size: 64, Unsigned: true}, memo)
	each := func(do func(n int, s *change.Schema, row Values)) {
		n := 0
		for _, r.namespace = range []string{"pay", "PAY", "pay:a"} {
			for _, key := range [][2]string{
				{"a", ""}, {"A", ""}, {"a ", ""}, {"á", ""}, {"", "a"}, {"", ""}, {"a", "\x00"}, {"a", " "}, {"a", "\xff"}, {"a", "\xfe"}, {"😀", ""}, {"😁", ""},
				{"a:b", "c"}, {"a", "b:c"}, {"b", "c"}, {"a%3Ab", "c"}, {"a/b", "*"}, {`'\`, `'\`}, {strings.Repeat("k", 200) + "1", ""}, {strings.Repeat("k", 200) + "2", ""},
			} {
				n++
				do(n, s, Values{"code": key[0], "tag": key[1], "memo": strconv.Itoa(n)})
			}
		}
		// As floats, these would be equal.
		for n, key := range []string{"18446744073709551613", "18446744073709551614", "18446744073709551615"} {
			do(n, plain, Values{"id": key})
		}
	}
	each(func(_ int, s *change.Schema, row Values) { r.insert(s, row) })
	r.deliver()
	for turn := range 3 {
		each(func(n int, s *change.Schema, row Values) {
			if n%3 == turn {
				r.delete(s, row)
			}
		})
		r.deliver()
	}
}

func awkwardNames(r *trial) {
	row := Values{}
	var columns []change.Column
	for i, name := range []string{"order", "Mixed Case", `a"b`, "a`b", "it's", `a\b`, "金额", "a.b", "a", "50%s", "why?", "$1", "_id", "op", "time", "key"} {
		columns, row[name] = append(columns, text(name)), strconv.Itoa(i)
	}
	s := table(trades, columns...)
	r.insert(s, row)
	r.insert(s, Values{"order": "gone"})
	r.deliver()
	r.update(s, row, Values{"order": "0", "a`b": "changed"})
	r.delete(s, Values{"order": "gone"})
	r.deliver()
}
