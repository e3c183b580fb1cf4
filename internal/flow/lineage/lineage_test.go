package lineage_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// column reads dw.daily:amount, in/a.csv:amount or shop:amount, the last being a plan's.
func column(text string) (c task.Column) {
	name, rest, _ := strings.Cut(text, ":")
	switch schema, table, isTable := strings.Cut(name, "."); {
	case strings.Contains(name, "/"):
		c.Thing.Files = name
	case isTable:
		c.Thing.Table = task.Table{Connection: task.Warehouse, Schema: schema, Name: table}
	default:
		c.Thing.Plan = name
	}
	c.Name = rest
	return c
}

// step reads lines of "to < from from", in which ~ mixes the columns. A line with no < only reads.
func step(name string, lines ...string) version.Step {
	s := version.Step{Name: name, Kind: "sql"}
	f := &s.Footprint
	for _, line := range lines {
		to, from, writes := strings.Cut(strings.Replace(line, "~", "<", 1), " <")
		d := task.Derivation{To: column(to), Mixed: strings.Contains(line, "~")}
		if !writes {
			from = to
		}
		for text := range strings.FieldsSeq(from) {
			c := column(text)
			d.From, f.Reads = append(d.From, c), append(f.Reads, task.Use{Thing: c.Thing, Columns: strings.Fields(c.Name)})
		}
		if writes {
			f.Writes = append(f.Writes, task.Use{Thing: d.To.Thing})
		}
		if writes && d.To.Name != "" {
			f.Derivations = append(f.Derivations, d)
		}
	}
	return s
}

var operator = lineage.New(map[string]version.Outline{
	"night": {Steps: []version.Step{
		step("load", "ods.pay:Amount < ./in/{partition}_{date}.csv:amt", "ods.pay:phone < in/{partition}_{date}.csv:msisdn", "ods.pay:day <"),
		step("wide", "dw.wide:* < ods.pay:*", "dw.wide:fee < ods.pay:amount ref.rates:rate"),
		step("daily", "dw.daily:total < dw.wide:fee dw.daily:total", "dw.wide:phone"),
		step("match", "shop < dw.wide"),
	}},
	"report": {Owner: "finance", Steps: []version.Step{
		step("union", "app.all:* ~ dw.wide:* old.wide:*"),
		step("send", "out/{date}.csv:* < dw.daily:*"),
	}},
})

func TestSourcesFollowStars(t *testing.T) {
	for of, want := range map[string]string{
		"dw.wide:PHONE":        "pay.phone .msisdn",
		"out/{date}.csv:total": "daily.total wide.fee pay.fee pay.amount rates.rate .amt",
		"app.all:anything":     "wide.* wide.* pay.* pay.amount rates.rate .amt .msisdn",
		"ods.pay:day":          "",
	} {
		var got []string
		for _, c := range operator.Sources(column(of)) {
			got = append(got, c.Thing.Table.Name+"."+c.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s comes from %s, want %s", of, got, want)
		}
	}
}

func TestTrees(t *testing.T) {
	for q, want := range map[lineage.Question]string{
		{Name: "WIDE"}: `table dw.wide

Upstream
├─ table ods.pay  by night.wide (sql)
│  └─ file in/{partition}_{date}.csv  by night.load (sql)
└─ table ref.rates  by night.wide (sql)

Downstream
├─ table dw.daily  by night.daily (sql)
│  ├─ table dw.daily  by night.daily (sql)  (shown elsewhere)
│  └─ file out/{date}.csv  by report.send (sql)
├─ plan shop  by night.match (sql)
└─ table app.all  by report.union (sql)
`,
		{Name: "in/gd_2026-11-30.csv", Column: "msisdn", Only: lineage.Downstream}: `file in/{partition}_{date}.csv, column msisdn

Downstream
└─ table ods.pay, column phone  by night.load (sql)
   └─ table dw.wide, column phone  by night.wide (sql)
      ├─ table app.all, any column  by report.union (sql)
      ├─ read by night.daily (sql)
      └─ plan shop, any column  by night.match (sql)
`,
		{Name: "dw.wide.fee", Only: lineage.Upstream, Depth: 1}: `table dw.wide, column fee

Upstream
├─ table ods.pay, column amount  by night.wide (sql)  …
└─ table ref.rates, column rate  by night.wide (sql)
`,
		{Name: "ods.pay.day"}:                         "table ods.pay, column day\n\nUpstream\n└─ made by night.load (sql)\n\nDownstream\n└─ table dw.wide, column day  by night.wide (sql)\n   ├─ table app.all, any column  by report.union (sql)\n   └─ plan shop, any column  by night.match (sql)\n",
		{Name: "plan shop", Only: lineage.Downstream}: "plan shop\n\nDownstream\n  No flow reads it.\n",
	} {
		if q.Name == "WIDE" {
			if _, err := operator.Trace(q); err == nil || !strings.Contains(err.Error(), `"table dw.wide", "table old.wide"`) {
				t.Errorf("a name of two tables gives %v", err)
			}
			q.Name = "DW.Wide"
		}
		trace, err := operator.Trace(q)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := trace.WriteText(&got); err != nil || got.String() != want {
			t.Errorf("%+v gives %v\n%s", q, err, &got)
		}
	}
}

func TestWrongNames(t *testing.T) {
	for q, want := range map[lineage.Question]string{
		{Name: "dw.dayly"}:             `no flow reads or writes "dw.dayly"; did you mean "dw.daily"?`,
		{Name: "ods.pay.amont"}:        `table ods.pay has no column "amont"; did you mean "amount"?`,
		{Name: "ods.pay", Depth: -1}:   "the depth cannot be -1",
		{Name: "elsewhere/2026-11.db"}: "no flow reads or writes",
	} {
		if _, err := operator.Trace(q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v", q, err)
		}
	}
}

// TestCirclesAndDownstreamAnswerToAClosure holds both against Warshall's algorithm, on random flows.
func TestCirclesAndDownstreamAnswerToAClosure(t *testing.T) {
	const each, n = 3, 12
	circles := 0
	for seed := range uint64(500) {
		random, outlines := rand.New(rand.NewPCG(seed, 0)), map[string]version.Outline{}
		var waits [n][n]bool
		flow, name := func(i int) string { return fmt.Sprint("f", i/each) }, func(i int) string { return fmt.Sprint("t", i) }
		for i := range n {
			s := step(name(i), "dw."+name(i)+" <")
			for j := range n {
				// As in production, only the flow in question can close a circle.
				switch way := random.IntN(32); {
				case way > 2, j >= i && (i >= each || j < each):
					continue
				case flow(i) == flow(j):
					s.Needs = append(s.Needs, name(j))
				case way == 0:
					s.Footprint.Reads = append(s.Footprint.Reads, task.Use{Thing: column("dw." + name(j)).Thing})
				case way == 1:
					s.After = append(s.After, spec.After{Flow: flow(j), Task: name(j)})
				default:
					s.After = append(s.After, spec.After{Flow: flow(j)})
					for k := range each {
						waits[i][j/each*each+k] = true
					}
				}
				waits[i][j] = true
			}
			outlines[flow(i)] = version.Outline{Steps: append(outlines[flow(i)].Steps, s)}
		}
		for k := range n {
			for ij := range n * n {
				waits[ij/n][ij%n] = waits[ij/n][ij%n] || waits[ij/n][k] && waits[k][ij%n]
			}
		}
		g, hasCircle := lineage.New(outlines), false
		var want, got []string
		for i := range n {
			if hasCircle = hasCircle || waits[i][i]; i >= each && slices.Contains(waits[i][:each], true) {
				want = append(want, name(i))
			}
		}
		for _, a := range g.Downstream("f0") {
			got = append(got, a.Task)
		}
		slices.Sort(got)
		slices.Sort(want)
		circle := g.Circle("f0")
		if !slices.Equal(got, want) || hasCircle != (circle != nil) {
			t.Fatalf("seed %d: downstream %v, want %v; circle %v, want %v", seed, got, want, circle, hasCircle)
		}
		for i, w := range circle {
			if w.On != circle[(i+1)%len(circle)].By || circle[0].By.Flow != "f0" {
				t.Fatalf("seed %d: %v is no circle from f0", seed, circle)
			}
		}
		circles += min(len(circle), 1)
	}
	if circles < 50 || circles > 450 {
		t.Errorf("%d of the graphs have a circle, which tries one case too little", circles)
	}
}
