package quality

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/report"
)

// How many earlier dates a drift is measured against.
const usualDates, mostDates = 7, 366

func rowsText(n int64) string { return report.Counted(n, "row", "rows") }

type rowCount struct{ least, most int64 }

func readRows(r *reader, n *plan.Node) []test {
	s := r.Settings(n, "rows", "min", "max")
	x := rowCount{r.Count(s.Get("min"), "min", 0, math.MaxInt64), math.MaxInt64}
	if s.Get("max") != nil {
		x.most = r.Count(s.Get("max"), "max", x.least, math.MaxInt64)
	} else {
		r.Needed(s, "min", "give the fewest rows, or the most as max:")
	}
	return []test{x}
}

func (rowCount) subject() string { return "" }

func (x rowCount) plan(_ context.Context, t *trial) (judge, error) {
	rows := t.rows()
	return func(ctx context.Context) (bool, error) {
		if err := t.scan(ctx); err != nil {
			return false, err
		}
		n := rows.count()
		nearest := min(max(n, x.least), x.most)
		t.result.Value, t.result.Found = strconv.FormatInt(n, 10), rowsText(n)
		if n < nearest {
			t.result.Found += ", fewer than " + humanize.Comma(nearest)
		} else if n > nearest {
			t.result.Found += ", more than " + humanize.Comma(nearest)
		}
		return t.allow.covers(big.NewRat(n-nearest, 1), big.NewRat(nearest, 1)), nil
	}, nil
}

type drift struct{ dates int }

func readDrift(r *reader, n *plan.Node) []test {
	s, x := r.Settings(n, "drift", "allow", "dates"), drift{usualDates}
	if s.Get("dates") != nil {
		x.dates = int(r.Count(s.Get("dates"), "dates", 1, mostDates))
	}
	if r.rule.allow.written == "" {
		r.rule.allow = r.allowance(r.Needed(s, "allow", "say how far the count may move, as in drift: 20%"))
	} else if s.Get("allow") != nil {
		r.Fail(s.Get("allow"), "the rule has two allowances", "remove one")
	}
	r.refuse(n, r.rule.where != nil, "where", "remove it; the count is of all the rows")
	return []test{x}
}

func (drift) subject() string { return "" }

func (x drift) plan(_ context.Context, t *trial) (judge, error) {
	return func(ctx context.Context) (bool, error) {
		if err := t.scan(ctx); err != nil {
			return false, err
		}
		earlier, err := x.inTable(ctx, t)
		if err == nil && earlier == nil {
			earlier, err = earlierCounts(ctx, t.Run, t.record, x.dates)
		}
		n := t.all.count()
		if t.result.Value = strconv.FormatInt(n, 10); err != nil || earlier == nil {
			t.result.Found = rowsText(n) + ", and no earlier date to compare with"
			return true, err
		}
		mean := new(big.Rat)
		for _, count := range earlier {
			mean.Add(mean, big.NewRat(count, int64(len(earlier))))
		}
		moved := new(big.Rat).Sub(big.NewRat(n, 1), mean)
		t.result.Found = fmt.Sprintf("%s against a mean of %s on %s", rowsText(n), strings.TrimSuffix(mean.FloatString(1), ".0"), report.Counted(int64(len(earlier)), "earlier date", "earlier dates"))
		if mean.Sign() > 0 {
			t.result.Found += " (" + map[bool]string{true: "+"}[moved.Sign() > 0] + new(big.Rat).Quo(new(big.Rat).Mul(moved, big.NewRat(100, 1)), mean).FloatString(1) + "%)"
		}
		return t.allow.covers(moved, mean), nil
	}, nil
}

// inTable counts the rows of the dates just before the run's, if the table has a partition for each date.
func (x drift) inTable(ctx context.Context, t *trial) (counts []int64, err error) {
	i := slices.IndexFunc(t.Target.Partition, func(p engine.Part) bool { return p.Value == task.DateValue })
	if i < 0 {
		return nil, nil
	}
	day, _ := engine.Find(t.Listed, t.Target.Partition[i].Column)
	everyDate := t.Target
	everyDate.Partition = slices.Delete(slices.Clone(everyDate.Partition), i, i+1)
	v, err := t.Beside(ctx, everyDate)
	if err != nil {
		return nil, err
	}
	a := v.Args()
	query := "select count(*) from " + v.From(a, t.alias) + " and " + t.of(day) + " >= " + a.BindAs(day, books.AddDays(t.Run.Date, -x.dates)) +
		" and " + t.of(day) + " < " + a.BindAs(day, t.Run.Date) + " group by " + t.of(day)
	err = v.Each(ctx, query, a.Values, func(row []sql.NullString) error {
		counts = append(counts, (&answer{row[0]}).count())
		return nil
	})
	return counts, err
}
