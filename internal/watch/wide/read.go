package wide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	capture "github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Stored keys give a join and an aggregate one byte each.
const (
	mostJoins      = 200
	mostAggregates = 200
	mostColumns    = 2_000
	mostConditions = 1_000
)

const usualTTL = 10 * time.Minute

// Read reads the wide tables of a watch's file.
func Read(w *spec.Watch) (part board.Part) {
	w.Each("wide", "policies: {from: policy, lookups: {agent: {on: agent_id}}}", func(name string, _, value *plan.Node) {
		r := reader{w, &table{watch: w, name: name, ttl: usualTTL}}
		r.read(value)
		part.Jobs = append(part.Jobs, r.table)
	})
	return part
}

type reader struct {
	*spec.Watch
	table *table
}

func (r reader) read(n *plan.Node) {
	s := r.Settings(n, "a wide table", "from", "as", "where", "children", "lookups", "columns", "quality", "cache", "description")
	from := r.Needed(s, "from", "add from: with the table that has one row for each wide row")
	top := &source{role: root, node: cmp.Or(from, n), table: r.Table(from), where: r.conditions(s.Get("where"), "where")}
	top.name = cmp.Or(r.Label(s.Get("as"), "as"), top.table)
	r.table.sources = []*source{top}
	r.Pairs(s.Get("children"), "children", "riders: {table: rider, on: policy_id}", r.child)
	r.Pairs(s.Get("lookups"), "lookups", "agent: {on: agent_id}", r.lookup)
	r.columns(s.Get("columns"))
	r.table.quality = r.rules(s.Get("quality"))
	if n := s.Get("cache"); n != nil {
		cache := r.Settings(n, "a cache", "url", "connection", "ttl")
		r.table.ttl = r.Duration(cache, "ttl", time.Second, 365*24*time.Hour, usualTTL)
		if cache.Get("url") != nil || cache.Get("connection") != nil {
			r.table.redis, _ = r.Address(cache, "redis")
		}
	}
}

// join reads what children and lookups have in common.
func (r reader) join(role role, key *plan.Node, s capture.Settings) *source {
	j := &source{role: role, name: r.Label(key, "a name"), node: key}
	if slices.ContainsFunc(r.table.sources, func(other *source) bool { return strings.EqualFold(other.name, j.name) }) {
		r.Fail(key, "this wide table already uses the name "+fault.Quote(j.name), "choose another, and say which table it is with table:")
	}
	if r.table.sources = append(r.table.sources, j); len(r.table.sources) == mostJoins+2 {
		r.Fail(key, fmt.Sprintf("a wide table has more than %d children and lookups", mostJoins), "make a second wide table from this one")
	}
	if n := s.Get("table"); n != nil {
		j.table = r.Table(n)
	} else if role == child || s.Get("query") == nil {
		j.table = r.TableNamed(key, j.name)
	}
	j.on = r.conditions(r.Needed(s, "on", "add on: with the columns that join it, as in on: policy_id = policy.id"), "on")
	j.where = r.conditions(s.Get("where"), "where")
	j.namespace = r.Choice(s.Get("namespace"), "namespace", "same", "any")
	j.quality = r.rules(s.Get("quality"))
	return j
}

func (r reader) child(key, value *plan.Node) {
	s := r.Settings(value, "a child", "on", "table", "where", "namespace", "quality", "aggregates")
	j := r.join(child, key, s)
	r.named(s.Get("aggregates"), "aggregates", "total: sum(amount)", func(name string, n *plan.Node) {
		before := len(j.calls)
		f, ok := r.formula(n, "an aggregate", j.readCall)
		for i := before; i < len(j.calls); i++ {
			j.calls[i].Statement, j.calls[i].name = f.Statement, name
		}
		if f.name = name; ok {
			j.aggregates = append(j.aggregates, f)
		}
		if before <= mostAggregates && len(j.calls) > mostAggregates {
			r.Fail(n, fmt.Sprintf("a child has more than %d aggregates", mostAggregates), "list the table again under another name, with the rest")
		}
	})
	if s.Get("aggregates") == nil {
		j.calls, j.aggregates = []call{{function: "count"}}, []formula{{name: "count", e: callField(0)}}
	}
}

func (r reader) lookup(key, value *plan.Node) {
	s := r.Settings(value, "a lookup", "on", "table", "where", "namespace", "quality", "query", "url", "connection", "fields")
	if j := r.join(lookup, key, s); s.Get("query") != nil {
		r.query(j, s)
		return
	}
	for _, key := range []string{"url", "connection", "fields"} {
		if n := s.Get(key); n != nil {
			r.Fail(n, key+" means nothing for a lookup that has no query", "add query:, or remove it")
		}
	}
}

func (r reader) query(j *source, s capture.Settings) {
	n := s.Get("query")
	j.query = &database.Query{Text: r.Statement(n, "query").Text, Address: database.Address{
		Dir: r.Path("."), From: r.Label(s.Get("url"), "url"), Connection: r.Label(s.Get("connection"), "connection"), Place: r.Place(n),
	}}
	if problem, mend := database.CheckSelect(j.query.Text); problem != "" && j.query.Text != "" {
		r.Fail(n, problem, mend)
	}
	switch problem, mend := database.Check(j.query.From); {
	case s.Get("url") == nil && s.Get("connection") == nil:
		r.Fail(n, "the query has no database", "add url:, or connection: with the name of one")
	case location.HoldsSecret(j.query.From):
		r.Fail(s.Get("url"), "this address holds a password or a token, and this file may not", "put the server and its credentials in a named connection")
	case problem != "":
		r.Fail(s.Get("url"), problem, mend)
	}
	r.named(s.Get("fields"), "fields", "code: text", func(name string, n *plan.Node) {
		spelled := r.Label(n, "a type")
		cast, err := expr.Parse("cast(x as " + spelled + ")")
		if err == nil && cast.Op == expr.Cast && cast.Type.Kind != column.Interval {
			j.fields = append(j.fields, cells.ColumnOf(name, cast.Type))
		} else if spelled != "" {
			r.Fail(n, "there is no type "+fault.Quote(spelled), "write text, integer, decimal(2), date, timestamp or boolean")
		}
	})
	if s.Get("fields") == nil && s.Get("table") == nil {
		r.Fail(n, "the query's columns have no types", "add fields:, as in fields: {code: text, rate: decimal(4)}, or table: if its table is captured")
	} else if s.Get("fields") != nil && s.Get("table") != nil {
		r.Fail(s.Get("fields"), "the captured table already gives the columns' types", "remove fields:")
	}
}

// named visits a mapping whose keys differ by more than letter case.
func (r reader) named(n *plan.Node, what, example string, visit func(name string, value *plan.Node)) {
	seen := map[string]bool{}
	r.Pairs(n, what, example, func(key, value *plan.Node) {
		switch name := r.Label(key, "a name"); {
		case name == "" || len(seen) > mostColumns:
		case seen[strings.ToLower(name)]:
			r.Fail(key, fmt.Sprintf("%s has %s twice", what, fault.Quote(name)), "rename one")
		default:
			if seen[strings.ToLower(name)] = true; len(seen) > mostColumns {
				r.Fail(key, fmt.Sprintf("%s has more than %d entries", what, mostColumns), "shorten it")
			}
			visit(name, value)
		}
	})
}

func (r reader) formula(n *plan.Node, what string, calls expr.Extension) (f formula, ok bool) {
	if f.Statement = r.Statement(n, what); f.Text == "" {
		return f, false
	}
	p := expr.NewParser(f.Text)
	p.Extend(calls)
	var err *expr.Error
	if f.e, err = p.Expr(); err == nil {
		err = p.End()
	}
	return f, r.FailIn(n, err)
}

// conditions reads one or a list, and takes them apart at each "and".
func (r reader) conditions(n *plan.Node, key string) (all []formula) {
	var split func(f formula)
	split = func(f formula) {
		if f.e.Op != expr.And {
			all = append(all, f)
			return
		}
		for _, arg := range f.e.Args {
			split(f.with(arg))
		}
	}
	for _, item := range r.List(n, key, mostConditions) {
		if f, ok := r.formula(item, key, refuseCall); ok {
			f.name = key
			split(f)
		}
	}
	return all
}

func (r reader) rules(n *plan.Node) (rules []formula) {
	r.named(n, "quality", "has_agent: agent.id is not null", func(name string, n *plan.Node) {
		f, ok := r.formula(n, "a quality rule", refuseCall)
		if f.name = name; ok {
			rules = append(rules, f)
		}
	})
	return rules
}

// columns reads a mapping of names to expressions, or a list of such mappings and of what a select lists.
func (r reader) columns(n *plan.Node) {
	for _, item := range r.List(n, "columns", mostColumns) {
		if item.IsMapping() {
			r.named(item, "columns", "agent_name: agent.name", func(name string, n *plan.Node) {
				f, ok := r.formula(n, "a column", refuseCall)
				if f.name = name; ok {
					r.table.columns = append(r.table.columns, f)
				}
			})
		} else if s := r.Statement(item, "a column"); s.Text != "" {
			listed, err := selectList(s)
			r.FailIn(item, err)
			r.table.columns = append(r.table.columns, listed...)
		}
	}
}
