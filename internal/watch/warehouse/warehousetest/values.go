package warehousetest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

func keyedBy(name string, c change.Column) *change.Schema {
	c.Name = "v"
	return change.NewSchema(change.Schema{Table: name, Key: []int{0}, Columns: []change.Column{{Name: "id", Kind: change.Integer, Size: 32}, c}})
}

// values has the database compare each with a literal of its own, and has each be its row's key too.
func values(t *testing.T, target Target) {
	isMySQL := target.Kind == "mysql" || target.Kind == "mariadb"
	every := make([]byte, 256)
	for i := range every {
		every[i] = byte(i)
	}
	hexOf := map[string]string{"duckdb": "lower(hex(v))", "postgres": "encode(v, 'hex')"}[target.Kind]
	if isMySQL {
		hexOf = "lower(hex(v))"
	}
	cases := []struct {
		change.Column
		values []string
		// equal is the condition that holds for a value, or "" to read it back as text.
		equal string
	}{
		{change.Column{Kind: change.Boolean}, []string{"true", "false"}, "v = %s"},
		{change.Column{Kind: change.Integer, Size: 64}, []string{"-9223372036854775808", "9223372036854775807"}, ""},
		{change.Column{Kind: change.Integer, Size: 64, Unsigned: true}, []string{"18446744073709551615"}, ""},
		{change.Column{Kind: change.Integer}, []string{strings.Repeat("9", 38)}, ""},
		{change.Column{Kind: change.Decimal, Size: 38, Scale: 10}, []string{"-0.0000000001", strings.Repeat("9", 28) + ".9999999999"}, ""},
		{change.Column{Kind: change.Decimal, Size: 65, Scale: 30}, []string{strings.Repeat("7", 35) + "." + strings.Repeat("1", 30)}, ""},
		{change.Column{Kind: change.Decimal}, []string{"0.333333333333333333", "12345678901234567890"}, "v = %s"},
		{change.Column{Kind: change.Float, Size: 64}, []string{"1e-1", "1.7976931348623157e+308", "5e-300"}, "v = %s"},
		{change.Column{Kind: change.Text}, []string{"", "a", "A", "a ", `\N`, "NULL", "tab\there\nline\r\\", `'"?$1`, "退款 🙂", `\.`}, ""},
		{change.Column{Kind: change.Bytes}, []string{"", string(every)}, hexOf + " = '%x'"},
		{change.Column{Kind: change.Date}, []string{"0001-01-01", "1582-10-10", "9999-12-31"}, ""},
		{change.Column{Kind: change.Time}, []string{"00:00:00.000001", "23:59:59.999999"}, ""},
		{change.Column{Kind: change.Timestamp}, []string{"1969-12-31 23:59:59.999999", "2026-03-08 02:30:00.000001"}, ""},
		{change.Column{Kind: change.Instant}, []string{"1500-01-01T00:00:00.000001Z", "2026-11-01T01:30:00.25Z"}, "v = '%s'"},
		{change.Column{Kind: change.JSON}, []string{`{"a": "b\\c\n"}`, `[12345678901234567890.123456789]`}, ""},
	}
	var schemas []*change.Schema
	var nulls, changes []change.Change
	for n, c := range cases {
		s, key := *keyedBy(fmt.Sprint("t", n), c.Column), c.Column
		key.Name = "k"
		if s.Columns = append(s.Columns, key); c.Kind != change.JSON {
			s.Key = []int{2}
		}
		schemas = append(schemas, change.NewSchema(s))
		for i, value := range c.values {
			nulls, changes = append(nulls, Put(schemas[n], strconv.Itoa(i), jobtest.Null, value)), append(changes, Put(schemas[n], strconv.Itoa(i), value, value))
		}
	}
	w := NewWorld(t, target, schemas...)
	owner := w.Start()
	w.Round(true, nulls...)
	w.Settle(owner)
	for n, c := range cases {
		w.Expect(fmt.Sprintf("select count(*), count(v) from t%d", n), fmt.Sprint(len(c.values), "|0"))
	}
	w.Round(true, changes...)
	w.Settle(owner)
	for n, c := range cases {
		for i, value := range c.values {
			if c.Kind == change.Instant && isMySQL {
				value = strings.NewReplacer("T", " ", "Z", "").Replace(value)
			}
			if c.equal == "" {
				w.Expect(fmt.Sprintf("select %s from t%d where id = %d", w.AsText("v"), n, i), value)
			} else {
				w.Expect(fmt.Sprintf("select id from t%d where ", n)+fmt.Sprintf(c.equal, value), strconv.Itoa(i))
			}
		}
	}
}

// misfits has some that the loader sees, and some that only the database does.
func misfits(t *testing.T, target Target) {
	cases := []struct {
		change.Column
		good, bad string
	}{
		{change.Column{Kind: change.Decimal, Size: 6, Scale: 2}, "1.00", "1.005"},
		{change.Column{Kind: change.Decimal, Size: 6, Scale: 2}, "1.00", "123456.00"},
		{change.Column{Kind: change.Integer, Size: 16}, "1", "70000"},
		{change.Column{Kind: change.Timestamp}, "2026-11-30 23:59:59", "2026-11-30 23:59:59.123456789"},
		{change.Column{Kind: change.Date}, "2026-11-30", "2026-13-01"},
		{change.Column{Kind: change.Time}, "23:00:00", "900:00:00"},
	}
	var schemas []*change.Schema
	for n, c := range cases {
		schemas = append(schemas, keyedBy(fmt.Sprint("t", n), c.Column))
	}
	w := NewWorld(t, target, append(schemas, Accounts)...)
	owner := w.Start()
	w.Settle(owner)
	for n, c := range cases {
		changes := []change.Change{Put(Accounts, "1", strconv.Itoa(n), "")}
		for id := range 9 {
			changes = append(changes, Put(schemas[n], strconv.Itoa(id), c.good))
		}
		changes[6] = Put(schemas[n], "5", c.bad)
		w.Round(true, changes...)
		table := schemas[n].Table
		w.Stops(owner, "table "+table+`, row id=5, column "v"`, "alter the column")
		w.Expect(fmt.Sprint("select count(*) from accounts where balance = ", n), "0")
		w.Exec("alter table " + table + " drop column v")
		w.Exec("alter table " + table + " add column v text")
		owner = w.Start()
		w.Settle(owner)
		w.Expect("select v from "+table+" where id = 5", c.bad)
	}
	if w.Restated != len(cases)+1 {
		t.Errorf("rows were asked for %d times", w.Restated)
	}
}

// clash is of two rows in an index of the user's, which LOAD DATA would answer by leaving one out.
func clash(t *testing.T, target Target) {
	w := NewWorld(t, target, Accounts)
	w.Exec("create table accounts (id bigint primary key, balance bigint unique, memo text)")
	w.Round(true, Put(Accounts, "1", "10", "a"), Put(Accounts, "2", "10", "b"))
	w.Stops(w.Start(), "accounts", "refuses")
	w.Stops(w.Start(), "accounts", "refuses")
	if w.Expect("select count(*) from accounts", "0"); w.Restated != 1 {
		t.Errorf("rows were asked for %d times", w.Restated)
	}
}
