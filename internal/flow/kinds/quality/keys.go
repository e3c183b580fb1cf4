package quality

import (
	"context"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/recon/plan"
)

// The tests of this file look at keys, of one column or several. A key with a null in it is passed over.

type onKey []string

func (k onKey) subject() string { return strings.Join(k, ", ") }

// in returns the key's columns in a view.
func (k onKey) in(v *engine.View, at fault.Place) (columns []engine.Column, err error) {
	for _, name := range k {
		c, err := v.Column(name, at)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// spellKey returns a key's values, and the condition that none is null.
func (t *trial) spellKey(columns []engine.Column) (values []string, whole string) {
	for _, c := range columns {
		values = append(values, t.of(c))
	}
	return values, strings.Join(values, " is not null and ") + " is not null"
}

type unique struct{ onKey }

func readUnique(r *reader, n *plan.Node) []test {
	return []test{unique{r.columns(r.Settings(n, "unique", "column", "columns"), mostColumns)}}
}

func (x unique) plan(_ context.Context, t *trial) (judge, error) {
	columns, err := x.in(t.View, t.at)
	if err != nil {
		return nil, err
	}
	values, whole := t.spellKey(columns)
	key := strings.Join(values, ", ")
	rows, surplus := t.rows(), t.ask(func(a *engine.Args) string {
		all, first, rest := "count("+t.when(a, whole, "1")+")", "("+key+")", ""
		if t.Dialect == sqltext.MySQL && len(values) > 1 { // it counts no rows as values, but takes a list
			first, rest = values[0], ", "+strings.Join(values[1:], ", ")
		}
		return all + " - count(distinct " + t.when(a, whole, first) + rest + ")"
	})
	return func(ctx context.Context) (bool, error) {
		if err := t.scan(ctx); err != nil {
			return false, err
		}
		return t.judgeRows(ctx, surplus.count(), rows.count(), "the "+x.subject()+" of an earlier row", func(a *engine.Args) string {
			return t.sampled(a, func(a *engine.Args) string {
				return "(" + key + ") in (select * from (select " + key + " from " + t.From(a, t.alias) + " and " + t.filter(a) + " and " + whole +
					" group by " + key + fmt.Sprintf(" having count(*) > 1 order by %s limit %d) as tieout_twice)", key, mostSamples)
			}) + " order by " + key
		})
	}, nil
}

type reference struct {
	onKey
	other engine.Target
	to    onKey
	where *engine.SQL
}

func readReference(r *reader, n *plan.Node) []test {
	s := r.Settings(n, "reference", "column", "columns", "table", "to", "partition", "where")
	x := reference{onKey: r.columns(s, mostColumns), other: r.other(s, r.target.Address), to: engine.ReadColumns(r.Source, s.Get("to"), "to", mostColumns)}
	if x.where = r.condition(s.Get("where"), x.other); x.to == nil {
		x.to = x.onKey
	} else if len(x.to) != len(x.onKey) {
		r.Fail(s.Get("to"), fmt.Sprintf("the reference has %d columns here, and %d in the other table", len(x.onKey), len(x.to)), "name as many under to:, in the same order")
	}
	if r.references++; r.references == mostReferences+1 {
		r.Fail(n, fmt.Sprintf("there are more than %d references for one table", mostReferences), "move some to a quality task")
	}
	return []test{x}
}

// other reads the table that a rule compares with, and notes that it is read.
func (r *reader) other(s settings, a engine.Address) engine.Target {
	n := r.Needed(s, "table", "name the other table, as in table: dim.accounts")
	t := engine.Target{Address: a, Table: a.ReadTable(r.Source, n, "table"), Partition: engine.ReadPartition(r.Source, s.Get("partition"))}
	if t.Table.Name != "" {
		t.At = r.Place(n)
		r.reads = append(r.reads, readOf(t))
	}
	return t
}

// plan joins the other table to the scan. NOT EXISTS among the counts would have PostgreSQL search it for each row.
func (x reference) plan(ctx context.Context, t *trial) (judge, error) {
	other, err := t.Beside(ctx, x.other)
	if err != nil {
		return nil, err
	}
	columns, err := x.in(t.View, t.at)
	if err != nil {
		return nil, err
	}
	to, err := x.to.in(other, x.other.At)
	if err != nil {
		return nil, err
	}
	joined, alias := fmt.Sprint("tieout_other_", len(t.joins)), t.Quote(x.other.Table.Name)
	var keys, equal []string
	for i, c := range columns {
		oursIs, oursMayBe := t.sealed(t.Target.Table, c)
		if theirsIs, theirsMayBe := t.sealed(x.other.Table, to[i]); oursIs && !theirsMayBe || theirsIs && !oursMayBe {
			return nil, refusal(t.at, fmt.Sprintf("only one of %s and %s is stored encrypted, so no values would be equal", c.Name, x.other.Table.String()+"."+to[i].Name), "encrypt both")
		}
		here, there := t.of(c), alias+"."+t.Quote(to[i].Name)
		if c.Kind != to[i].Kind && (!c.IsNumber() || !to[i].IsNumber()) || c.Type != to[i].Type {
			here, there = t.AsText(here), t.AsText(there)
		}
		name := fmt.Sprintf("%s_%d", joined, i)
		keys, equal = append(keys, there+" as "+name), append(equal, name+" = "+here)
	}
	join := func(a *engine.Args) string {
		return " left join (select distinct " + strings.Join(keys, ", ") + " from " + other.From(a, alias) + " and " + spellCondition(t.View, a, x.where) + ") as " + joined + " on " + strings.Join(equal, " and ")
	}
	t.joins, t.join, t.written = append(t.joins, join), join, append(t.written, x.where)
	_, whole := t.spellKey(columns)
	return t.countRows(x.subject()+" missing from "+x.other.Describe(t.Run), constant(whole+" and "+joined+"_0 is null")), nil
}
