//go:build integration

package sqlcopy

import (
	"context"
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
	must(p.T, p.claim().Apply(p.Context(), &feed.Batch{Changes: live, Safe: map[string]int64{"trades": 1}}))
	expect := func(repair bool, want string) {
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
	const equal = "trades: 3000 rows, and 3000 in copy; the copy is equal\n"
	expect(false, equal)
	p.sql("update @ set id = 3.5 where id = 3")
	p.sql("update @ set paid = 2, code = null where id = 70")
	expect(true, `missing    trades id=3 (repaired)
altered    trades id=70: code is "ab", and null in the copy; paid is true, and 2 in the copy (repaired)
extra      trades id=3.5 (repaired)
trades: 3000 rows, and 3000 in copy; 1 missing, 1 extra, 1 altered, 3 repaired
`)
	expect(false, equal)
}
