//go:build integration

package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/stream/change"
)

// TestBinaryCopy holds each value that was sent in binary to the server's own reading of its text.
func TestBinaryCopy(t *testing.T) {
	t.Parallel()
	site, random := tasktest.NewSite(t), rand.New(rand.NewPCG(8, 2))
	tasktest.Write(t, site.Home, "connections.yaml", "db: "+servers.PostgresURL(servers.For(t, servers.PostgresWith("fsync = off", "timezone = 'Asia/Shanghai'")), "postgres"))
	site.Resolver.Connections = site.Home + "/connections.yaml"
	some := func(from string, most int) (text string) {
		for range 1 + random.IntN(most) {
			text += string([]rune(from)[random.IntN(len([]rune(from)))])
		}
		return text
	}
	moment := func(layout string) func() string {
		return func() string {
			return time.UnixMicro(random.Int64N(3e17) - 6e16).UTC().Truncate(time.Duration(math.Pow10(random.IntN(10)))).Format(layout)
		}
	}
	integer := func(bits int) func() string {
		return func() string { return fmt.Sprint(int64(random.Uint64()) >> (64 - bits + random.IntN(bits))) }
	}
	float := func(bits int) func() string {
		return func() string {
			return strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(60)-30), 'g', -1, bits)
		}
	}
	for i, c := range []struct {
		change.Column
		value   func() string
		unusual string
	}{
		{change.Column{Kind: change.Integer, Size: 16}, integer(16), " 1"},
		{change.Column{Kind: change.Integer, Size: 32}, integer(32), " 1"},
		{change.Column{Kind: change.Integer, Size: 64}, integer(64), " 1"},
		{change.Column{Kind: change.Decimal}, func() string {
			return some("-0", 1) + some("00179", 22) + strings.TrimRight("."+some("0059", 11), ".9")
		}, "NaN"},
		{change.Column{Kind: change.Decimal, Size: 20, Scale: 5}, func() string { return some("-1", 1) + some("0079", 9) + "." + some("005", 5) }, "1e2"},
		{change.Column{Kind: change.Float, Size: 32}, float(32), "-Infinity"},
		{change.Column{Kind: change.Float, Size: 64}, float(64), "NaN"},
		{change.Column{Kind: change.Date}, moment(time.DateOnly), "0044-03-15 BC"},
		{change.Column{Kind: change.Timestamp}, moment("2006-01-02 15:04:05.999999"), "infinity"},
		{change.Column{Kind: change.Instant}, moment("2006-01-02T15:04:05.999999Z"), "12026-11-30T12:00:00.5Z"},
		{change.Column{Kind: change.Boolean}, func() string { return strconv.FormatBool(random.IntN(2) == 0) }, "t"},
		{change.Column{Kind: change.Text}, func() string { return some("\\\\N\t\n\r.广 \x1a\b", 6) }, ""},
		{change.Column{Kind: change.Text, Type: "uuid"}, func() string { return fmt.Sprintf("%08x-0000-4000-8000-%012X", random.Uint32(), random.Uint32()) }, strings.Repeat("a", 32)},
		{change.Column{Kind: change.JSON, Type: "jsonb"}, func() string { return `{"a":` + "\n" + strconv.Quote(some("\\\"\t广", 4)) + "}" }, "null"},
	} {
		const rows = 1500 // two chunks and a half, of which the second has the unusual value
		w, padding := engine.Write{}, []byte(strings.Repeat("x", 1700))
		w.Connection, w.Table, c.Name = "db", task.Table{Connection: "db", Schema: "public", Name: fmt.Sprint("t", i)}, "v"
		_, err := engine.Publish(t.Context(), tasktest.NewRun(t, site, new(spec.Flow), "t"), w, func(s *engine.Stage) error {
			return s.Copy(t.Context(), []change.Column{{Name: "spelt", Kind: change.Text}, {Name: "padding", Kind: change.Text}, c.Column}, func(to *engine.Rows) error {
				err := to.Add(make([][]byte, 3))
				for n := 1; n < rows && err == nil; n++ {
					value := []byte(c.value())
					if n == 900 {
						value = []byte(c.unusual)
					}
					err = to.Add([][]byte{value, padding, value})
				}
				return err
			})
		})
		bookstest.Must(t, err)
		columns, err := engine.Columns(t.Context(), site, w.Table)
		bookstest.Must(t, err)
		db, err := engine.Open(t.Context(), site, w.Address)
		bookstest.Must(t, err)
		row, err := db.Row(t.Context(), fmt.Sprintf("select count(v), min(spelt) filter (where v::text is distinct from spelt::%s::text) from t%d", columns[2].Declared, i))
		if db.Close(); err != nil || row[0].String != fmt.Sprint(rows-1) || row[1].Valid {
			t.Errorf("%s: the count and a value that has changed are %v, with the error %v", columns[2].Declared, row, err)
		}
	}
}
