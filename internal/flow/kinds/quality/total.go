package quality

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
)

// countOfRows stands in place of a column's name.
const countOfRows = "*"

// total compares a sum with one of another table, which may be in another database.
type total struct {
	column, to string
	other      engine.Target
	where      *engine.SQL
}

func readTotal(r *reader, n *plan.Node) []test {
	s, a := r.Settings(n, "total", "table", "column", "to", "connection", "engine", "partition", "where"), r.target.Address
	if s.Get("connection") != nil || s.Get("engine") != nil {
		a = engine.ReadAddress(r.Source, s)
	}
	x := total{column: cmp.Or(r.Label(s.Get("column"), "column"), countOfRows), other: r.other(s, a)}
	x.to, x.where = cmp.Or(r.Label(s.Get("to"), "to"), x.column), r.condition(s.Get("where"), x.other)
	return []test{x}
}

func (x total) subject() string {
	return strings.TrimPrefix(x.column+" against "+x.other.Table.String(), countOfRows+" ")
}

// summed returns what is added up for each row of a view.
func (t *trial) summed(v *engine.View, name string, at fault.Place) (string, error) {
	if name == countOfRows {
		return "1", nil
	}
	c, err := v.Column(name, at)
	if err == nil && c.Kind != change.Integer && c.Kind != change.Decimal {
		err = refusal(at, fmt.Sprintf("the column %s of %s is %s, which has no exact total", fault.Quote(c.Name), v.Target.Table, c.Declared), "store it as a decimal, or write an sql: rule with a cast")
	}
	t.result.From = append(t.result.From, task.Column{Thing: task.Thing{Table: v.Target.Table}, Name: strings.ToLower(c.Name)})
	return v.Quote(v.Target.Table.Name) + "." + v.Quote(c.Name), err
}

func (x total) plan(_ context.Context, t *trial) (judge, error) {
	value, err := t.summed(t.View, x.column, t.at)
	ours := t.ask(func(a *engine.Args) string { return "coalesce(sum(" + t.when(a, "1 = 1", value) + "), 0)" })
	return func(ctx context.Context) (bool, error) {
		if err := t.scan(ctx); err != nil {
			return false, err
		}
		theirs, err := x.otherTotal(ctx, t)
		if err != nil {
			return false, err
		}
		here, hereOK := new(big.Rat).SetString(ours.String)
		there, thereOK := new(big.Rat).SetString(theirs)
		if !hereOK || !thereOK { // PostgreSQL's decimals may be NaN
			t.result.Found = "a total that is no number"
			return false, nil
		}
		difference, places := new(big.Rat).Sub(here, there), 0
		for _, text := range []string{ours.String, theirs} {
			_, fraction, _ := strings.Cut(text, ".")
			places = max(places, len(fraction))
		}
		t.result.Value = ours.String
		t.result.Found = fmt.Sprintf("%s here and %s in %s, a difference of %s", ours.String, theirs, x.other.Describe(t.Run), difference.FloatString(places))
		return t.allow.covers(difference, there), nil
	}, err
}

func (x total) otherTotal(ctx context.Context, t *trial) (string, error) {
	look := t.Beside
	if x.other.Connection != t.Target.Connection {
		db, err := engine.Open(ctx, t.Run.Site, x.other.Address)
		if err != nil {
			return "", err
		}
		defer db.Close()
		db.Discreet = t.Discreet
		look = func(ctx context.Context, other engine.Target) (*engine.View, error) {
			return db.Look(ctx, t.Run, other)
		}
	}
	v, err := look(ctx, x.other)
	if err != nil {
		return "", err
	}
	value, err := t.summed(v, x.to, x.other.At)
	if err != nil {
		return "", err
	}
	a := v.Args()
	query := v.With() + "select " + v.AsText("coalesce(sum("+value+"), 0)") + " from " + v.From(a, v.Quote(x.other.Table.Name)) + " and " + spellCondition(v, a, x.where)
	row, err := v.Row(ctx, query, a.Values...)
	if err != nil {
		return "", err
	}
	return row[0].String, nil
}
