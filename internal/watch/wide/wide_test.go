package wide_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
	"github.com/tieout/tieout/internal/watch/wide"
)

var awkward = jobtest.Options{Seed: 1, Partitions: 3}

const riders = `
from: policy
children:
	riders: {table: rider, on: policy_id, aggregates: {total: sum(amount), top: max(amount)}}
lookups:
	agent: agent_id
columns: [riders.total, riders.top, agent.name]
`

func header(s *change.Schema) string {
	var names []string
	for _, c := range s.Columns {
		names = append(names, c.Name+" "+string(c.Kind))
	}
	return fmt.Sprint(strings.Join(names, ", "), s.Key)
}

func TestChildComesFirstAndMoves(t *testing.T) {
	r := newRig(t, awkward, riders, policy, rider, agent)
	r.put(rider, "1", "7", "2.50", null)
	r.want()
	r.put(policy, "7", "P7", "1", "new", "10.00")
	r.put(policy, "8", "P8", null, "new", "10.00")
	r.want("7|2.50|2.50|-", "8|-|-|-")
	r.put(rider, "1", "8", "3.00", null)
	r.put(agent, "1", "Ann", null)
	r.want("7|-|-|Ann", "8|3.00|3.00|-")
	r.remove(policy, "8", "P8", null, "new", "10.00")
	r.want("7|-|-|Ann")
	r.put(policy, "8", "P8", "1", "new", "10.00")
	r.want("7|-|-|Ann", "8|3.00|3.00|Ann")
}

func TestColumns(t *testing.T) {
	const joins = "from: policy\nchildren: {rider: policy_id}\nlookups: {agent: agent_id}\n"
	for columns, want := range map[string]string{
		"": "id integer, number text, agent_id integer, status text, premium decimal, rider_count integer, agent_name text, agent_branch_id integer[0]",
		"columns: [number as agent_name, agent.*]":      "id integer, agent_name text, agent_name_2 text, agent_branch_id integer[0]",
		"columns: NUMBER":                               "id integer, number text[0]",
		"columns: {who: name, policy: Policy.ID}":       "who text, policy integer[1]",
		"columns: premium * 2 as two, two > 1 as large": "id integer, two decimal, large boolean[0]",
		"columns: [agent.*, {n: rider.count}]":          "id integer, agent_name text, agent_branch_id integer, n integer[0]",
	} {
		shape, _, err := bound(t, joins+columns, policy, rider, agent)
		if must(t, err); header(shape.Output) != want {
			t.Errorf("%s gives %s, want %s", columns, header(shape.Output), want)
		}
	}
}

func TestPlainColumnsKeepTheirBytes(t *testing.T) {
	odd := jobtest.Table("odd", "id bytes key", "at instant", "day date", "size float", "doc json", "loose decimal", "note text")
	part := jobtest.Table("part", "id integer key", "odd_id bytes", "at instant", "size float")
	r := newRig(t, awkward, `
from: odd
children:
	part: {on: odd_id, aggregates: {at: max(at), size: min(size)}}`, odd, part)
	r.put(odd, "\x00\xff", "2026-01-02T03:04:05.123456789Z", "0000-00-00", "1e+21", `{"a": 1}`, "1.0000000000000000000001", "")
	r.put(part, "1", "\x00\xff", "2026-01-01T00:00:01Z", "9")
	r.put(part, "2", "\x00\xff", "2026-01-01T00:00:01.5Z", "10")
	r.put(part, "3", "\x00\xff", "2026-01-01T00:00:00Z", "1e-07")
	r.want("\x00\xff|2026-01-02T03:04:05.123456789Z|0000-00-00|1e+21|{\"a\": 1}|1.0000000000000000000001||2026-01-01T00:00:01.5Z|1e-07")
	if got := header(r.Jobs[0].Output); got != "id bytes, at instant, day date, size float, doc json, loose decimal, note text, part_at instant, part_size float[0]" {
		t.Error(got)
	}
}

func TestCompositeKeysOfOtherTypes(t *testing.T) {
	day := jobtest.Table("day", "shop integer key", "day date key")
	sale := jobtest.Table("sale", "id integer key", "at timestamp", "shop text")
	for _, on := range []string{"[shop, at]", "at = day.day and day.shop = shop", "[shop = day.shop + 0, at = day]"} {
		r := newRig(t, awkward, "from: day\nchildren:\n\tsale:\n\t\ton: "+on, day, sale)
		r.put(day, "7", "2026-01-02")
		r.put(sale, "1", "2026-01-02 00:00:00", "007")
		r.put(sale, "2", "2026-01-02 00:00:01", "7")
		r.put(sale, "3", "2026-01-02 00:00:00", "7x")
		r.want("7|2026-01-02|1")
	}
}

func namespaced(s *change.Schema) *change.Schema {
	twin := *s
	twin.Namespaced = true
	return change.NewSchema(twin)
}

func TestNamespaces(t *testing.T) {
	policy, rider := namespaced(policy), namespaced(rider)
	for setting, want := range map[string][]string{
		"":                 {"1|east|1.00|Ann", "1|west|2.00|Ann"},
		"namespace: any, ": {"1|east|3.00|Ann", "1|west|3.00|Ann"},
	} {
		r := newRig(t, awkward, `
from: policy
children:
	rider: {`+setting+`on: policy_id, aggregates: {total: sum(amount)}}
lookups: {agent: agent_id}
columns: [_tieout_namespace as shard, rider.total, agent.name]
quality: {small: rider.total < 5}`, policy, rider, agent)
		r.put(agent, "1", "Ann", null)
		for i, space := range []string{"east", "west"} {
			r.put(policy, "1", "P", "1", "new", null).Namespace = space
			r.put(rider, "1", "1", fmt.Sprint(i+1, ".00"), null).Namespace = space
		}
		r.want(want...)
		if setting == "" {
			r.put(rider, "2", "1", "9.00", null).Namespace = "west"
			r.want(want[0])
			r.wantHeld("namespace=west,id=1 quality")
		}
	}
}

func TestAlteredSchemas(t *testing.T) {
	r := newRig(t, awkward, riders, policy, rider, agent)
	r.put(policy, "1", "P", "1", "new", "1.00")
	r.put(rider, "1", "1", "1.00", null)
	r.put(agent, "1", "Ann", null)
	r.want("1|1.00|1.00|Ann")
	wider := jobtest.Table("rider", "note text", "Amount decimal(4)", "id integer key", "policy_id text")
	r.put(wider, "x", "2.5000", "1", "1")
	r.put(jobtest.Table("agent", "id integer key", "name text"), "1", null)
	r.want("1|2.50|2.50|-")
	r.put(jobtest.Table("policy", "id text key", "agent_id integer"), "1", null)
	r.put(wider, "x", "2.7500", "1", "1")
	r.want("1|2.75|2.75|-")
	r.put(wider, "x", "2.5001", "1", "1")
	r.want()
	r.wantHeld("id=1 unreadable")
	before, _, _ := bound(t, riders, policy, rider, agent)
	if after, _, err := bound(t, riders, policy, wider, agent); err != nil || after.Digest == before.Digest {
		t.Errorf("the next start would keep sums of another scale: %v", err)
	}
	longer := jobtest.Table("agent", "id integer key", "born date", "name text")
	if after, _, err := bound(t, riders, policy, rider, longer); err != nil || after.Digest != before.Digest {
		t.Errorf("a column that is not read would drop the state: %v", err)
	}
}

func TestReadsAnotherWideTable(t *testing.T) {
	jobs, err := parse(t, riders, policy, rider, agent)
	must(t, err)
	above, err := parseNamed(t, "v", "from: agent\nchildren: {w: {on: agent_name = agent.name, aggregates: {all: sum(riders_total)}}}\ncolumns: w.all", agent, jobtest.Table("w"))
	must(t, err)
	r := &rig{Rig: jobtest.New(t, awkward, append(jobs, above...), policy, rider, agent), t: t, time: 1}
	r.put(agent, "1", "Ann", null)
	for _, id := range []string{"1", "2", "3"} {
		r.put(policy, id, "P", "1", "new", null)
		r.put(rider, id, id, "1.25", null)
	}
	r.commit()
	r.remove(rider, "2", "2", "1.25", null)
	r.commit()
	if got := spell(r.Rows("v")[string(change.RowOf("1"))]); got != "1|2.50" {
		t.Error(got)
	}
}

func TestCallsTheFilesOwnLookups(t *testing.T) {
	digests := map[string]bool{}
	for _, rate := range []string{"2", "3"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "rates.csv"), []byte("status,rate\nnew,"+rate+"\n"), 0o600))
		w, err := spec.Parse(filepath.Join(dir, "shop.yaml"), []byte(`
inputs: {policy: x}
lookups:
  rates: {from: rates.csv, key: status, fields: {status: text, rate: integer}}
wide:
  w:
    from: policy
    columns: lookup('rates', 'rate', status) as rate`), plan.Args{Resolver: &connect.Resolver{}})
		must(t, err)
		r := &rig{Rig: jobtest.New(t, awkward, wide.Read(w).Jobs, policy), t: t, time: 1}
		r.put(policy, "1", "P", null, "new", null)
		r.put(policy, "2", "P", null, "old", null)
		r.want("1|" + rate)
		r.wantHeld("id=2 expression")
		digests[r.Jobs[0].Digest] = true
	}
	if len(digests) != 2 {
		t.Error("another file would keep the old rows")
	}
}
