package metric

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// Each is run as it stands by SQLite too. Premiums are in quarters, which its floats hold exactly.
var statements = []string{
	"select count(*), count(premium), sum(premium), avg(premium), min(premium), max(premium) from policies",
	"select branch, date(sold_at) as day, count(*), sum(premium), avg(units) from policies group by branch, day",
	"select units % 2, count(distinct branch), sum(distinct premium), avg(distinct units), min(branch), max(branch), max(date(sold_at)) from policies where premium > -3 group by 1",
	"select branch, sum(premium) filter (where units > 0) - sum(units), count(distinct units) filter (where premium < 2), min(units) filter (where id > 3) from policies group by branch having count(*) > 1",
	"select sum(premium) / sum(units) as price, count(*) n from policies p where p.branch is not null group by units > 0, branch having n < 3",
	"select case when premium < 0 then 'refund' else upper(branch) end, coalesce(sum(premium * units), 0) from policies group by 1",
	"select max(units) from policies having count(*) > 5",
}

func TestEqualsSQL(t *testing.T) {
	text := "metrics:\n  over: select count(*), sum(n) from m4\n"
	for i, statement := range statements {
		text += fmt.Sprintf("  m%d: %s\n", i, statement)
	}
	for seed := uint64(1); seed <= 12; seed++ {
		h := newHistory(t, seed)
		r := rig(t, jobtest.Options{Seed: seed, Partitions: 1 + int(seed%4), Memory: int64(seed%2) << 12}, text, h.schema)
		check := func(name, statement string) {
			t.Helper()
			if got, want := exactly(lines(r, name)), exactly(h.query(statement)); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s\ngives  %q\nand not %q", seed, statement, got, want)
			}
		}
		for range 30 {
			changes := h.next()
			if r.Advance(h.now, changes...); h.random.IntN(8) == 0 {
				delete(r.Emitted, "m1")
				r.Order(job.Order{Job: "metric/m1", Act: job.Restate}, job.Order{Job: "metric/m4", Act: job.Restate})
			}
			for i, statement := range statements {
				check(fmt.Sprint("m", i), statement)
			}
			check("over", "select count(*), sum(n) from ("+statements[4]+")")
		}
		r.Advance(h.now+1, change.Change{Op: change.Truncate, Schema: h.schema, Time: h.now + 1})
		// What is left is each task's standing, and the one group of each metric that has no group by.
		if most := len(r.Jobs)*r.Partitions + 3; r.Stored() > most || len(r.Reports) > 0 {
			t.Fatalf("seed %d: an empty table leaves %d keys, and there were findings %v", seed, r.Stored(), r.Reports)
		}
	}
}

// history changes a table at random, both in SQLite and as a watch would hear of it.
type history struct {
	t      *testing.T
	random *rand.Rand
	db     *sql.DB
	schema *change.Schema
	now    int64
}

func newHistory(t *testing.T, seed uint64) *history {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	schema := *policies
	schema.Namespaced, schema.Merged = true, true
	h := &history{t: t, random: rand.New(rand.NewPCG(seed, 1)), db: db, schema: change.NewSchema(schema)}
	h.exec("create table policies (namespace, origin, id integer, branch text, premium real, units integer, sold_at text, rate, primary key (namespace, id))")
	return h
}

func (h *history) exec(statement string, args ...any) {
	if _, err := h.db.Exec(statement, args...); err != nil {
		h.t.Fatal(err)
	}
}

func (h *history) oneOf(values ...string) string { return values[h.random.IntN(len(values))] }

func (h *history) next() (changes []change.Change) {
	for seq := range int64(h.random.IntN(16)) {
		if seq == 0 || h.random.IntN(2) == 0 {
			h.now++
		}
		values := []string{
			fmt.Sprint(h.random.IntN(8)), h.oneOf("north", "nor", "south", "", null), h.oneOf("-300.25", "-2.50", "0.00", "0.25", "2.75", "1000000.75", null),
			h.oneOf("-257", "-1", "0", "1", "2", "256", null), h.oneOf("2026-11-30T23:59:59Z", "2026-12-01T00:00:00Z", "1969-12-31T12:00:00Z", null), null,
		}
		// No before image is true, and any operation may come for a row that is or is not there.
		c := jobtest.Change(h.schema, h.now, seq, nil, jobtest.Row(values...))
		c.Namespace, c.Origin = h.oneOf("east", "west"), h.oneOf("db/a", "db/b", "db/c")
		switch kind := h.random.IntN(60); {
		case kind == 0:
			c.Op, c.Key, c.After = change.Truncate, nil, nil
			h.exec("delete from policies")
		case kind < 4:
			origin := h.oneOf("db/a", "db/b")
			c.Op, c.Key, c.After = change.Truncate, change.RowOf(origin, "db/gone"), nil
			h.exec("delete from policies where origin = ?", origin)
		case kind < 16:
			c.Op, c.Before, c.After = change.Delete, c.After, nil
			h.exec("delete from policies where namespace = ? and id = ?", c.Namespace, values[0])
		default:
			c.Op = []change.Op{change.Read, change.Insert, change.Update}[kind%3]
			args := []any{c.Namespace, c.Origin}
			for _, v := range values {
				args = append(args, sql.NullString{String: v, Valid: v != null})
			}
			h.exec("insert or replace into policies values (?, ?, ?, ?, ?, ?, ?, ?)", args...)
		}
		changes = append(changes, c)
	}
	h.now++
	return changes
}

func (h *history) query(statement string) (all []string) {
	rows, err := h.db.Query(statement)
	if err != nil {
		h.t.Fatal(err)
	}
	columns, _ := rows.Columns()
	for rows.Next() {
		values, into := make([]string, len(columns)), make([]any, len(columns))
		for i := range into {
			into[i] = new(sql.NullString)
		}
		if err := rows.Scan(into...); err != nil {
			h.t.Fatal(err)
		}
		for i, v := range into {
			if values[i] = v.(*sql.NullString).String; !v.(*sql.NullString).Valid {
				values[i] = null
			}
		}
		all = append(all, strings.Join(values, "|"))
	}
	if err := rows.Err(); err != nil {
		h.t.Fatal(err)
	}
	return all
}

// exactly spells all numbers to the six places that a quotient has at least.
func exactly(lines []string) []string {
	for i, line := range lines {
		values := strings.Split(line, "|")
		for j, v := range values {
			if x, ok := new(big.Rat).SetString(v); ok {
				x, _ = x.SetString(x.FloatString(8))
				values[j] = x.FloatString(6)
			}
		}
		lines[i] = strings.Join(values, "|")
	}
	slices.Sort(lines)
	return lines
}

func TestStoredValuesSortAsValuesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20_000 {
		var v column.Vector
		v.Reset(column.Type{Kind: []column.Kind{column.Text, column.Integer}[i%2]}, 2)
		var values [2]column.Value
		var stored [2][]byte
		for row := range 2 {
			if i%2 == 0 {
				values[row].Text = string([]byte{byte(random.IntN(3)), byte(random.IntN(3)), 0xff}[:random.IntN(4)])
			} else {
				values[row].Number = column.Int128{Hi: int64(random.Uint64()), Lo: random.Uint64()}.ShiftRight(2 + random.IntN(126))
			}
			v.Set(row, values[row])
			if stored[row] = appendValue(nil, &v, row); readValue(string(stored[row]), v.Type) != values[row] {
				t.Fatalf("%v is stored as %x, which reads back otherwise", values[row], stored[row])
			}
		}
		want := strings.Compare(values[0].Text, values[1].Text) + values[0].Number.Cmp(values[1].Number)
		if bytes.Compare(stored[0], stored[1]) != want || bytes.Compare(invert(stored[0]), invert(stored[1])) != -want {
			t.Fatalf("%v are out of order", values)
		}
	}
}

// Whatever is accepted must run, and leave no group behind when its rows go.
func FuzzStatement(f *testing.F) {
	for _, statement := range statements {
		f.Add(statement)
	}
	f.Add("select null, 1/0.5, max(sold_at - sold_at), sum(null) / null, min(units > 0), sum(rate) / 0, 'a' from policies group by all having null")
	f.Add("select date_trunc('day', sold_at, branch) d, avg(units) / d, `id`::float -- c\nfrom policies /* */ group by 1, 3 having d is null;")
	f.Fuzz(func(t *testing.T, statement string) {
		text := "timezone: Asia/Tokyo\n" + file(statement)
		if _, err := bind(text); err != nil {
			return
		}
		r := rig(t, jobtest.Options{}, text, policies)
		r.Advance(5, sample()...)
		if r.Advance(6, change.Change{Op: change.Truncate, Schema: policies, Time: 6}); r.Stored() > 2 || len(r.Rows("m")) > 1 {
			t.Fatalf("%d keys and the rows %q are left", r.Stored(), lines(r, "m"))
		}
	})
}
