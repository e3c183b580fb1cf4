package wide_test

import (
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	_ "modernc.org/sqlite"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

var seeds = flag.Uint64("seeds", 8, "how many histories to compare with SQL")

const everything = `
from: policy
where: status is distinct from 'void' and coalesce(riders.n, 0) < 6
children:
	riders:
		table: rider
		on: policy_id
		where: kind is distinct from 'c'
		aggregates:
			n: count(*)
			notes: count(kind)
			kinds: count(distinct kind)
			total: sum(amount)
			once: sum(distinct amount)
			mean: avg(amount)
			low: min(amount)
			high: max(kind)
			net: coalesce(sum(amount) filter (where kind = 'a'), 0) - count(*)
			newest: last(amount order by day)
			oldest: first(kind order by day, amount desc)
	claims:
		table: claim
		on: claims.number = policy.number and year = policy.year
		aggregates:
			paid: sum(amount * 2)
			state: last(state order by id)
lookups:
	branch:
		on: id = agent.branch_id
	agent: agent_id
	status_name:
		table: code
		on: type = 'status' and code = policy.status
	claim_name:
		table: code
		on: [type = 'claim', code = claims.state, policy.year > 1]
	parent:
		table: policy
		on: parent.id = policy.renews
columns:
	- id, riders.*, claims.*, agent.name, branch.name, status_name.label, claim_name.label, parent.status
	- both: agent.name || '/' || branch.name
quality:
	not_lucky: riders.total is distinct from 7
`

const sameInSQL = `
with r as (
	select policy_id, count(*) n, count(kind) notes, count(distinct kind) kinds, sum(amount) total, sum(distinct amount) once, avg(amount) mean,
		min(amount) low, max(kind) high, coalesce(sum(amount) filter (where kind = 'a'), 0) - count(*) net
	from rider where kind is not 'c' group by policy_id
), c as (
	select number, year, sum(amount * 2) paid, (select state from claim x where x.number = claim.number and x.year = claim.year order by id desc limit 1) state
	from claim group by number, year
)
select p.id, coalesce(r.n, 0), coalesce(r.notes, 0), coalesce(r.kinds, 0), r.total, r.once, iif(r.mean is null, null, printf('%.6f', r.mean)), r.low, r.high, coalesce(r.net, 0),
	(select amount from rider where policy_id = p.id and kind is not 'c' order by day desc nulls last, id desc limit 1),
	(select kind from rider where policy_id = p.id and kind is not 'c' order by day nulls last, amount desc nulls last, id limit 1),
	c.paid, c.state, a.name, b.name, s.label, n.label, o.status, a.name || '/' || b.name, r.total is 7
from policy p
left join r on r.policy_id = p.id
left join c on c.number = p.number and c.year = p.year
left join agent a on a.id = p.agent_id
left join branch b on b.id = a.branch_id
left join code s on s.type = 'status' and s.code = p.status
left join code n on n.type = 'claim' and n.code = c.state and p.year > 1
left join policy o on o.id = p.renews
where p.status is not 'void' and coalesce(r.n, 0) < 6`

// model is a table, and the values that each of its columns may have. They are few, so that they collide.
type model struct {
	*change.Schema
	choices [][]string
	rows    map[string]change.Row
	origins map[string]string
}

func newModel(name string, columns ...string) *model {
	m := &model{rows: map[string]change.Row{}, origins: map[string]string{}}
	var heads []string
	for _, c := range columns {
		head, values, _ := strings.Cut(c, ": ")
		heads, m.choices = append(heads, head), append(m.choices, strings.Split(strings.ReplaceAll(values, "~", null), ","))
	}
	m.Schema = jobtest.Table(name, heads...)
	return m
}

func models() []*model {
	const ids, many = "1,2,3,4,5,10,-1", "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24"
	return []*model{
		newModel("policy", "id integer key: "+ids, "number text: A,B,,~", "year integer: 1,2,2,~", "agent_id integer: 1,2,3,~", "status text: new,paid,paid,void,~", "renews integer: 1,2,9,~"),
		newModel("rider", "id integer key: "+many, "policy_id decimal(2): 1.00,1.00,2.00,2.50,10.00,-1.00,~", "amount integer: -12,-3,0,2,5,7,100,~", "kind text: a,a,b,c,,~", "day date: 2026-01-09,2026-01-10,2025-12-31,~"),
		newModel("claim", "id integer key: "+many, "number text: A,B,,~", "year integer: 1,2,~", "amount integer: 1,20,~", "state text: new,paid,~"),
		newModel("agent", "id integer key: 1,2,3", "name text: Ann,Bo,,~", "branch_id text: 1,02,x,~"),
		newModel("branch", "id integer key: 1,2", "name text: East,West,~"),
		newModel("code", "type text key: status,claim,other", "code text key: new,paid", "label text: one,two,three,~"),
	}
}

// step makes one change, with the freedom that capture has: a read may repeat a row, and a before image may never have been seen.
func (m *model) step(r *rig, random *rand.Rand) {
	draw := func() (values []string) {
		for _, choices := range m.choices {
			values = append(values, choices[random.IntN(len(choices))])
		}
		return values
	}
	row, origin := jobtest.Row(draw()...), "db/test."+m.Table+fmt.Sprint(random.IntN(2))
	key := string(change.Pick(nil, row, m.Key))
	before := m.rows[key]
	switch dice := random.IntN(60); {
	case dice == 0:
		r.truncate(m.Schema)
		clear(m.rows)
		return
	case dice == 1:
		r.truncate(m.Schema, origin)
		maps.DeleteFunc(m.rows, func(key string, _ change.Row) bool { return m.origins[key] == origin })
		return
	case dice < 10:
		r.add(m.Schema, row, nil).Origin = origin
		delete(m.rows, key)
		return
	case dice < 15 && before != nil:
		row = before
		fallthrough
	case dice < 20:
		r.add(m.Schema, nil, row).Op = change.Read
	case dice < 25:
		r.add(m.Schema, row, row)
	default:
		r.add(m.Schema, before, row)
	}
	r.pending[len(r.pending)-1].Origin, m.rows[key], m.origins[key] = origin, row, origin
}

func bySQL(t *testing.T, db *sql.DB, tables []*model) (lines, held []string) {
	t.Helper()
	var script strings.Builder
	for _, m := range tables {
		fmt.Fprintf(&script, "delete from %s;", m.Table)
		for _, row := range m.rows {
			fmt.Fprintf(&script, "insert into %s values (%s);", m.Table, strings.ReplaceAll("'"+strings.ReplaceAll(spell(row), "|", "','")+"'", "'-'", "null"))
		}
	}
	_, err := db.Exec(script.String())
	must(t, err)
	rows, err := db.Query(sameInSQL)
	must(t, err)
	for rows.Next() {
		values, targets := make([]sql.NullString, 21), make([]any, 21)
		for i := range values {
			targets[i] = &values[i]
		}
		must(t, rows.Scan(targets...))
		var row change.Row
		for _, v := range values[:20] {
			if v.Valid {
				row = change.Append(row, v.String)
			} else {
				row = change.AppendNull(row)
			}
		}
		if values[20].String == "1" {
			held = append(held, "id="+values[0].String+" quality")
		} else {
			lines = append(lines, spell(row))
		}
	}
	must(t, rows.Err())
	slices.Sort(lines)
	slices.Sort(held)
	return lines, held
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEqualsSQL(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	for _, m := range models() {
		var columns []string
		for _, c := range m.Columns {
			columns = append(columns, c.Name+" "+strings.Replace(string(c.Kind), "date", "text", 1))
		}
		_, err := db.Exec(fmt.Sprintf("create table %s (%s)", m.Table, strings.Join(columns, ", ")))
		must(t, err)
	}
	// Each history finds the entries of those before it, and of its own abandoned rounds.
	redis := miniredis.RunT(t)
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tables, random, text := models(), rand.New(rand.NewPCG(seed, 1)), everything
			var schemas []*change.Schema
			for _, m := range tables {
				schemas = append(schemas, m.Schema)
			}
			if seed%2 == 1 {
				text += "cache: redis://" + redis.Addr()
			}
			r := newRig(t, jobtest.Options{Seed: seed, Partitions: 1 + int(seed%3), Memory: []int64{0, 0, 12 << 10, 0, 1}[seed%5]}, text, schemas...)
			for range 40 {
				for range 1 + random.IntN(25) {
					tables[[]int{0, 0, 1, 1, 1, 1, 2, 2, 3, 4, 5}[random.IntN(11)]].step(r, random)
				}
				once := map[string]bool{}
				for _, c := range r.commit() {
					if once[string(c.Key)] || string(c.Before) == string(c.After) {
						t.Fatalf("a needless change: %s", c.AppendJSON(nil))
					}
					once[string(c.Key)] = true
				}
				lines, held := bySQL(t, db, tables)
				r.want(lines...)
				r.wantHeld(held...)
			}
			restated := len(r.Emitted["w"])
			r.Order(job.Order{Job: "wide/w", Act: job.Restate})
			r.Emitted["w"] = r.Emitted["w"][restated:]
			if lines, _ := bySQL(t, db, tables); !slices.Equal(r.lines(), lines) || len(r.Emitted["w"]) != len(lines) {
				t.Fatalf("restated as %q, want %q", r.lines(), lines)
			}
			for _, m := range tables {
				r.truncate(m.Schema)
			}
			if r.want(); r.Stored() != r.Partitions {
				t.Errorf("%d keys are left of empty tables, and each partition needs one", r.Stored())
			}
		})
	}
}
