package quality

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
)

// fresh asks that the newest value be near the end of the business date, so that a backfill is judged as its night was.
type fresh struct {
	onColumn
	within time.Duration
	ofNow  bool
	// days is the zone of business dates, and clock that of timestamps which have none.
	days, clock *time.Location
}

func readFresh(r *reader, n *plan.Node) []test {
	s := r.Settings(n, "fresh", "column", "within", "of", "timezone")
	r.Needed(s, "within", "say how old the newest row may be, as in within: 2h")
	r.refuse(n, r.rule.allow.written != "", "allow", "lengthen within:")
	x := fresh{
		onColumn: onColumn(r.column(s)), within: r.Duration(s, "within", 0, 10*366*24*time.Hour, 0),
		ofNow: r.Choice(s.Get("of"), "of", task.DateValue, "now") == "now", days: cmp.Or(column.LoadZone(r.TimeZone), time.UTC),
	}
	zone := r.Label(s.Get("timezone"), "timezone")
	if x.clock = column.LoadZone(zone); zone == "" {
		x.clock = x.days
	} else if x.clock == nil {
		r.Fail(s.Get("timezone"), "there is no time zone "+fault.Quote(zone), "write it as in Asia/Shanghai or UTC")
	}
	return []test{x}
}

func (x fresh) plan(_ context.Context, t *trial) (judge, error) {
	c, err := t.clearColumn(x.subject())
	if err == nil && c.Kind != change.Date && c.Kind != change.Timestamp && c.Kind != change.Instant {
		err = refusal(t.at, fmt.Sprintf("the column %s is %s, and so tells no time", fault.Quote(c.Name), c.Declared), "name a date or a timestamp")
	}
	t.result.From = []task.Column{{Thing: task.Thing{Table: t.Target.Table}, Name: strings.ToLower(c.Name)}}
	newest := t.ask(func(a *engine.Args) string { return "max(" + t.when(a, "1 = 1", t.of(c)) + ")" })
	return func(ctx context.Context) (bool, error) {
		if err := t.scan(ctx); err != nil || !newest.Valid {
			t.result.Found = "no row has a " + c.Name
			return false, err
		}
		due, what := t.Run.Began, "the check"
		if day, err := time.ParseInLocation(time.DateOnly, t.Run.Date, x.days); err == nil && !x.ofNow && day.AddDate(0, 0, 1).Before(due) {
			due, what = day.AddDate(0, 0, 1), "the end of "+t.Run.Date
		}
		t.result.Value, t.result.Found = newest.String, "the newest "+c.Name+" is "+newest.String
		at, known := x.momentOf(newest.String, c)
		if age := due.Sub(at); known && age > 0 {
			t.result.Found += ", " + age.Round(time.Second).String() + " before " + what
		}
		return known && due.Sub(at) <= x.within, nil
	}, err
}

// momentOf takes a date for its end. Sessions spell an instant in UTC.
func (x fresh) momentOf(text string, c engine.Column) (time.Time, bool) {
	if c.Kind == change.Date {
		day, err := time.ParseInLocation(time.DateOnly, text, x.days)
		return day.AddDate(0, 0, 1), err == nil
	}
	zone := x.clock
	if c.Kind == change.Instant {
		zone = time.UTC
	}
	at, err := time.ParseInLocation(time.DateTime, strings.TrimSuffix(text, "+00"), zone)
	return at, err == nil
}
