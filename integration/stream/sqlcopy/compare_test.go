//go:build integration

package sqlcopy

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/compare"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// still is a live table that nobody writes to.
type still []change.Change

func (s still) Schema(context.Context) (*change.Schema, error) { return s[0].Schema, nil }
func (s still) Now(context.Context) (int64, error)             { return 1, nil }

func (s still) Scan(_ context.Context, visit func(*change.Change) error) (err error) {
	for i := 0; i < len(s) && err == nil; i++ {
		err = visit(&s[i])
	}
	return err
}

func (s still) Lookup(_ context.Context, identities []change.Row) ([]change.Change, error) {
	return slices.DeleteFunc(slices.Clone(s), func(c change.Change) bool {
		return !slices.ContainsFunc(identities, func(identity change.Row) bool { return string(identity) == string(c.Key) })
	}), nil
}

// comparing has a copy whose types spell the same values differently.
func comparing(p *place) {
	p.sql("create table @ (id decimal(30,4) primary key, code char(6), paid smallint, rate double precision, document " +
		p.either("jsonb", "json") + ", moment " + p.either("timestamp", "timestamp(6) null") + ", day " + p.either("timestamp", "datetime") + ")")
	s := trades(id, change.Column{Name: "code", Kind: change.Text, Type: "bpchar"}, change.Column{Name: "paid", Kind: change.Boolean},
		change.Column{Name: "rate", Kind: change.Float, Size: 32}, change.Column{Name: "document", Kind: change.JSON},
		change.Column{Name: "moment", Kind: change.Instant}, change.Column{Name: "day", Kind: change.Date})
	var live still
	for n := range 3000 {
		live = append(live, row(s, strconv.Itoa(n), "ab  ", "true", "0.1", `{"bb":1.50, "a":["\u00e9", 1e2, 1234567890123456789]}`, "2026-11-30T10:00:00.5Z", "2026-11-30"))
	}
	p.fill(live)
	const equal = "trades: 3,000 rows, and 3,000 in copy; the copy is equal\n"
	p.compare(live, false, equal)
	p.sql("update @ set id = 3.5 where id = 3")
	p.sql("update @ set paid = 2, code = null where id = 70")
	p.compare(live, true, `missing    trades id=3 (repaired)
altered    trades id=70: code is "ab", and null in the copy; paid is true, and 2 in the copy (repaired)
extra      trades id=3.5 (repaired)
trades: 3,000 rows, and 3,000 in copy; 1 missing, 1 extra, 1 altered, 3 repaired
`)
	p.compare(live, false, equal)
}

func (p *place) fill(changes []change.Change) {
	p.Helper()
	must(p.T, p.claim().Apply(p.Context(), &feed.Batch{Changes: changes, Safe: map[string]int64{"trades": 1}}))
}

func (p *place) compare(live still, repair bool, want string) {
	p.Helper()
	report, err := compare.Table(p.Context(), compare.Options{
		Live: live, Sink: "copy", Repair: repair, Scratch: p.TempDir(),
		Open: func(ctx context.Context) (sink.Copy, error) { return sqlcopy.Open(ctx, p.options) },
	})
	must(p.T, err)
	var got strings.Builder
	if must(p.T, report.WriteText(&got)); got.String() != want {
		p.Errorf("the report is\n%s", got.String())
	}
}

// numbersInDocuments has floats of which MySQL's own reading of JSON changes about one in ten.
func numbersInDocuments(p *place) {
	s, random := trades(id, change.Column{Name: "document", Kind: change.JSON}), rand.New(rand.NewPCG(1, 1))
	live := still{row(s, "-1", "0.12345678901234567890123"), row(s, "-2", "[1e-320, -123456789012345678901234567890, 1.5E+300, -9223372036854775808]")}
	for n := range 200 {
		live = append(live, row(s, strconv.Itoa(n), fmt.Sprintf(`{"a'\"\\.[é\n": [1, {"": %v}], "*": %v, "text": "1e5"}`, random.Float64()*1000, random.NormFloat64()*1e-9)))
	}
	p.fill(live)
	p.compare(live, false, "trades: 202 rows, and 202 in copy; the copy is equal\n")
	if p.name == "mysql" {
		p.stops(`column "document".*would round`, row(s, "1", "[0."+strings.Repeat("1", 40)+"]"))
	}
}

// typedKeys deletes rows whose keys differ from their neighbours' in the last place.
func typedKeys(p *place) {
	for column, keys := range map[change.Column][3]string{
		{Kind: change.Decimal, Size: 40, Scale: 20}:      {"0.10000000000000000001", "0.10000000000000000002", "0.10000000000000000003"},
		{Kind: change.Integer, Size: 64, Unsigned: true}: {"18446744073709551613", "18446744073709551614", "18446744073709551615"},
		{Kind: change.Float, Size: 32}:                   {"0.1", "0.2", "0.3"},
		{Kind: change.Instant}:                           {"2026-11-30T10:00:00Z", "2026-11-30T10:00:00.5Z", "2026-11-30T10:00:00.500001Z"},
		{Kind: change.Time}:                              {"10:00:00", "10:00:00.5", "10:00:00.500001"},
		{Kind: change.Text, Type: "bpchar"}:              {"a  ", "ab ", "abc"},
	} {
		column.Name, p.options.Spec.Into = "id", string(column.Kind)
		s := change.NewSchema(change.Schema{Table: "trades", Columns: []change.Column{column}, Key: []int{0}, Namespaced: true})
		live := still{row(s, keys[2]), row(s, keys[0]), row(s, keys[1])}
		p.fill(live)
		p.fill([]change.Change{sink.Identified(s, change.RowOf("", keys[0])), sink.Identified(s, change.RowOf("", keys[1]))})
		p.compare(live[:1], false, "trades: 1 row, and 1 in copy; the copy is equal\n")
	}
}
