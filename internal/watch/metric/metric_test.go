package metric

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
)

const null = jobtest.Null

var policies = jobtest.Table("policies", "id integer key", "branch text", "premium decimal(2)", "units integer", "sold_at instant", "rate float")

// load reads a file's text, after a first line that declares the table policies.
func load(text string) ([]job.Job, error) {
	args := plan.Args{Resolver: &connect.Resolver{}, Set: map[string]string{"least": "15"}}
	w, err := spec.Parse("w.yaml", []byte("inputs: {policies: {}}\n"+text), args)
	if err != nil {
		return nil, err
	}
	part := Read(w)
	return part.Jobs, w.Err()
}

func file(statement string) string {
	return "metrics:\n  m: |\n    " + strings.ReplaceAll(statement, "\n", "\n    ") + "\n"
}

func rig(t testing.TB, o jobtest.Options, text string, table *change.Schema) *jobtest.Rig {
	t.Helper()
	jobs, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	return jobtest.New(t, o, jobs, table)
}

// lines spells a metric's rows without their keys, in order.
func lines(r *jobtest.Rig, name string) (all []string) {
	for _, row := range r.Rows(name) {
		var values []string
		for _, cell := range row.Cells(nil) {
			if values = append(values, string(cell)); cell == nil {
				values[len(values)-1] = null
			}
		}
		all = append(all, strings.Join(values[:len(values)-1], "|"))
	}
	slices.Sort(all)
	return all
}

func expect(t *testing.T, r *jobtest.Rig, want ...string) {
	t.Helper()
	if got := lines(r, "m"); !slices.Equal(got, want) {
		t.Fatalf("the rows are\n%s\nand should be\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func put(at int64, values ...string) change.Change {
	return jobtest.Change(policies, at, 0, nil, jobtest.Row(values...))
}

func sample() []change.Change {
	return []change.Change{
		put(1, "1", "north", "10.00", "1", "2026-11-30T15:59:59Z", "0.1"),
		put(2, "2", "north", "20.50", "0", "2026-11-30T16:00:00Z", "1e-7"),
		put(3, "3", "", "5.00", "3", "2026-12-01T01:00:00Z", "0.30000000000000004"),
		put(4, "4", null, null, null, null, null),
	}
}

func TestStatementsAsPeopleWriteThem(t *testing.T) {
	const days = "2026-11-30|1; 2026-12-01|2; <null>|1"
	for _, c := range []struct{ text, want string }{
		{file("SELECT Branch, COUNT(*), Count(PREMIUM), SUM(p.premium) FROM Policies AS p GROUP BY P.branch;  -- done"), "<null>|1|0|<null>; north|2|2|30.50; |1|1|5.00"},
		{file("select `branch` b, avg(premium) /* it's; mean */ from `policies` # mysql\nwhere branch <> '--' group by b"), "north|15.25000000; |5.00000000"},
		{"metrics:\n  m: >\n    select count(*) from policies -- all but\n    where units > 0 -- these\n", "2"},
		{"metrics:\n  m: select count(*) from policies -- all but\n    where units > 0\n", "2"},
		{file("select date(sold_at), count(*) from policies group by sold_at::date"), "2026-11-30|2; 2026-12-01|1; <null>|1"},
		{file("select cast(sold_at at time zone 'Asia/Shanghai' as date) as day, count(*) from policies group by day"), days},
		{file("select date(convert_tz(sold_at, '+00:00', '+08:00')), count(1) from policies group by 1"), days},
		{file("select date_trunc('day', sold_at, 'Asia/Shanghai')::date, count(*) from policies group by all"), days},
		{"timezone: Asia/Shanghai\n" + file("select date(sold_at), count(*) from policies group by 1"), days},
		{"timezone: America/Lima\n" + file("select date(sold_at at time zone 'Asia/Shanghai'), count(*) from policies group by 1"), days},
		{"timezone: Asia/Shanghai\n" + file("select max(sold_at) sold_at, max(sold_at) at time zone 'Asia/Tokyo' from policies having sold_at < '2026-12-01 10:00'"), "2026-12-01 09:00:00|2026-12-01 10:00:00"},
		{file("select to_char(sold_at, 'YYYY-MM'), date_format(min(sold_at), '%e %M %H:%i') from policies where id < 4 group by 1"), "2026-11|30 November 15:59; 2026-12|1 December 01:00"},
		{file("select sum(units > 0), sum(if(units = 0, premium, 0)), sum(cast(premium as signed)) from policies"), "2|20.50|36"},
		{file("select round(sum(units)::numeric / count(*), 1), sum(premium)::numeric(10,1), sum(units)::float8 from policies"), "1.0|35.5|4"},
		{file("select id, sum(premium) / sum(units) from policies where id < 3 group by id"), "1|10.00000000; 2|<null>"},
		{file("select sum(premium / units) filter (where units <> 0) from policies"), "11.66666667"},
		{file("select sum(rate), count(distinct branch), min(branch), max(branch) from policies"), "0.400000100000|2||north"},
		{file("select branch, sum(premium) as premium from policies group by branch having premium > :least"), "north|30.50"},
		{file("select count(*) from policies group by branch having branch is null or max(units) = 3"), "1; 1"},
		{file("select upper(branch) || '!', 'x', null from policies where id < 3 group by upper(branch)"), "NORTH!|x|<null>"},
		{file("select count(*), sum(premium), sum(null), min(sold_at) from policies where false"), "0|<null>|<null>|<null>"},
		{"metrics:\n  m: select max(n) from \"by-branch\"\n  by-branch: select count(*) n from policies group by branch\n", "2"},
	} {
		t.Run(c.text, func(t *testing.T) {
			r := rig(t, jobtest.Options{Partitions: 2}, c.text, policies)
			r.Advance(10, sample()...)
			if expect(t, r, strings.Split(c.want, "; ")...); len(r.Reports) > 0 {
				t.Fatal(r.Reports)
			}
		})
	}
}

func bind(text string) (job.Shape, error) {
	jobs, err := load(text)
	if err != nil {
		return job.Shape{}, err
	}
	return jobs[0].Bind(map[string]*change.Schema{"policies": policies})
}

// A ^ stands before the character that the fault must point at.
func TestRefusals(t *testing.T) {
	for statement, want := range map[string]string{
		"select count(*) from policies p ^join agents a on a.id = p.id":      "under wide:",
		"select count(*) from policies ^LEFT JOIN agents using (id)":         "no join",
		"select count(*) from policies^, agents":                             "no join",
		"select count(*) from policies group by branch ^order by 1":          "remove order by",
		"select count(*) from policies ^limit 5":                             "no limit",
		"select count(*) from policies ^union select 1":                      "one select",
		"select count(*) from ^(select 1) x":                                 "no subquery",
		"select count(*) from policies where id in (^select 1)":              "no subquery",
		"^with x as (select 1) select count(*) from x":                       "no with",
		"select ^distinct branch from policies":                              "group by",
		"select ^* from policies":                                            "cannot select *",
		"select ^branch from policies":                                       "no aggregate",
		"select count(*), ^from policies":                                    "remove a comma",
		"select sum(premium) ^over () from policies":                         "no window",
		"select ^stddev(premium) from policies":                              "count, sum, avg",
		"select sum(^max(premium)) from policies":                            "another aggregate",
		"select count(distinct id^, units) from policies":                    "one value",
		"select count(*) from policies where ^sum(units) > 1":                "to having",
		"select count(*) from policies where sold_at > ^current_date":        "clock",
		"select count(*) from policies where units > ^:most":                 "--set most=",
		"select count(*) from policies where ^units":                         "needs a condition",
		"select count(*) from policies group by ^rollup(branch)":             "no rollup",
		"select count(*) from policies group by branch ^where id = 1":        "out of its place",
		"select count(*) from policies group by ^2":                          "no column 2",
		"select count(*) n from policies group by ^n":                        "is an aggregate",
		"select count(*) from policies group by ^'branch'":                   "constant",
		"select count(*) from policies^; drop table policies":                "one statement",
		"select count(*) from policies ^/* open":                             "never closed",
		"select count(*) from public^.policies":                              "one name",
		"select count(*) from by^-branch":                                    "hyphen",
		"select count(*) from ^m":                                            "reads itself",
		"^select count(*) from policy":                                       "no table",
		"select sum(^premum) from policies":                                  "premium",
		"select sum(^q.premium) from policies p":                             "write p",
		"select avg(^branch) from policies":                                  "avg needs a number",
		"select ^branch, count(*) from policies":                             "to group by",
		"select hour(^sold_at) from policies group by date(sold_at)":         "to group by",
		"select count(*) from policies having ^units > 1":                    "to group by",
		"select count(*) n, ^sum(units) N from policies":                     "already a column",
		"select ^count(*) _group from policies":                              "already a column",
		"select to_char(sold_at, ^'YYYY-Q') from policies group by 1":        "no % code",
		"select units + 1 as next from policies where ^next > 2 group by 1":  "write out its expression",
		"select date(sold_at at time zone ^'Mars') from policies group by 1": "not a time zone",
	} {
		_, err := bind(file(strings.Replace(statement, "^", "", 1)))
		place := fmt.Sprintf("w.yaml:4:%d:", 5+strings.Index(statement, "^"))
		if want == "no table" {
			place = "w.yaml:3:"
		}
		if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, and should be at %s with %q", statement, err, place, want)
		}
	}
}

func TestColumnsAndDigest(t *testing.T) {
	digests := map[string]bool{}
	for _, statement := range []string{
		"select branch, date(sold_at), count(*), sum(premium), sum(premium * 2), 1 + max(units) from policies group by 1, 2",
		"SELECT p.BRANCH, sold_at::date, COUNT( * ), sum(Premium), sum((premium*2)), 1+max(units)\nFROM policies p GROUP BY ALL; -- the same",
		"select branch, date(sold_at), count(*), sum(premium), sum(premium * 3), 1 + max(units) from policies group by 1, 2",
	} {
		shape, err := bind(file(statement))
		if err != nil {
			t.Fatal(err)
		}
		var columns []string
		for _, c := range shape.Output.Columns {
			columns = append(columns, c.Name+" "+string(c.Kind))
		}
		if got := strings.Join(columns, ", "); got != "branch text, sold_at date, count integer, sum_premium decimal, sum decimal, column_6 integer, _group text" {
			t.Error(got)
		}
		digests[shape.Digest] = true
	}
	if len(digests) != 2 {
		t.Errorf("two meanings have %d digests", len(digests))
	}
}

func TestALookupIsPartOfTheDigest(t *testing.T) {
	path, digests := filepath.Join(t.TempDir(), "regions.csv"), map[string]bool{}
	text := fmt.Sprintf("lookups: {regions: {from: %q, key: branch, fields: {branch: text, region: text}}}\n", path) +
		file("select try_lookup('regions', 'region', branch), count(*) from policies group by 1")
	for _, region := range []string{"cold", "icy"} {
		if err := os.WriteFile(path, []byte("branch,region\nnorth,"+region+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		r := rig(t, jobtest.Options{}, text, policies)
		r.Advance(10, sample()...)
		expect(t, r, "<null>|2", region+"|2")
		digests[r.Jobs[0].Digest] = true
	}
	if len(digests) != 2 {
		t.Error("the state would outlast a change to the lookup")
	}
}

func TestQuarantine(t *testing.T) {
	for seed := range uint64(6) {
		r := rig(t, jobtest.Options{Partitions: 3, Seed: seed}, file("select count(*), sum(premium / units) from policies where branch = 'north'"), policies)
		open := func(want ...string) []job.Finding {
			t.Helper()
			var got []string
			for _, f := range r.Open() {
				got = append(got, fmt.Sprintf("%s@%d", f.Key, f.Time))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d: %v are in quarantine, and %v should be", seed, got, want)
			}
			return r.Open()
		}
		order := func(act job.Act, key, raw string) {
			r.Order(job.Order{Job: "metric/m", Act: act, Subject: "metric/m", Key: key, Raw: []byte(raw)})
		}
		r.Advance(10, append(sample(), put(5, "5", "north", "NaN", "1", null, null), put(6, "6", "south", "NaN", "0", null, null), put(7, "7", "north", "1.00", "0", null, null))...)
		found := open("id=2@2", "id=5@5", "id=7@7")
		if f := found[0]; f.Subject != "metric/m" || f.Kind != job.Quarantined || !strings.Contains(f.Detail, "zero") {
			t.Fatalf("%+v", f)
		}
		expect(t, r, "1|10.00000000")

		order(job.Replay, "id=2", string(found[0].Raw))
		order(job.Replay, "id=5", `{"premium": 3}`)
		open("id=2@2", "id=5@5", "id=7@7")
		order(job.Replay, "id=5", `{"branch": "north", "premium": "3.00", "units": 1}`)
		order(job.Discard, "id=7", "")
		open("id=2@2")
		expect(t, r, "2|13.00000000")

		r.Advance(20, put(11, "2", "north", "20.50", "2", null, null), put(12, "1", "north", "10.00", "0", null, null))
		open("id=1@12")
		expect(t, r, "2|13.25000000")

		// One that the state does not know, as after it was made anew, can still be ended.
		r.Reports = append(r.Reports, job.Finding{Kind: job.Quarantined, Subject: "metric/m", Key: "id=99"})
		order(job.Replay, "id=99", "{}")
		r.Advance(30, change.Change{Op: change.Truncate, Schema: policies, Time: 21})
		open()
		expect(t, r, "0|<null>")
	}
}

func TestASumThatOverflowsIsReportedUntilItFits(t *testing.T) {
	r := rig(t, jobtest.Options{Partitions: 2}, file("select sum(units), min(units) from policies"), policies)
	huge := strings.Repeat("9", 38)
	r.Advance(5, put(1, "1", null, null, huge, null, null), put(2, "2", null, null, huge, null, null))
	expect(t, r, "<null>|"+huge)
	r.Order(job.Order{Job: "metric/m", Act: job.Replay, Key: r.Open()[0].Key})
	if open := r.Open(); len(open) != 1 || open[0].Time != 1 || !strings.Contains(open[0].Detail, "38 digits") {
		t.Fatalf("%+v", open)
	}
	r.Advance(9, put(6, "3", null, null, "-"+huge, null, null))
	if expect(t, r, huge+"|-"+huge); len(r.Open()) > 0 {
		t.Fatalf("%+v", r.Open())
	}
}

func TestAGroupIsEmittedOnceARoundAndRestated(t *testing.T) {
	r := rig(t, jobtest.Options{Partitions: 2, Memory: 1}, file("select units, count(*) from policies group by 1"), policies)
	var changes []change.Change
	for i := range 100 {
		changes = append(changes, put(1, fmt.Sprint(i), null, null, fmt.Sprint(i%10), null, null))
	}
	r.Advance(1, changes...)
	r.Advance(2, put(2, "0", "other", null, "0", null, null))
	if len(r.Emitted["m"]) != 10 {
		t.Fatalf("%d changes were emitted for 10 groups", len(r.Emitted["m"]))
	}
	want := lines(r, "m")
	clear(r.Emitted)
	r.Order(job.Order{Job: "metric/m", Act: job.Restate})
	expect(t, r, want...)
}

func BenchmarkChanges(b *testing.B) {
	r := rig(b, jobtest.Options{OnDisk: true}, file("select branch, date(sold_at), count(*), sum(premium), avg(premium) from policies group by 1, 2"), policies)
	const round = 10_000
	for at := 0; at < b.N; at += round {
		b.StopTimer()
		changes := make([]change.Change, round)
		for i := range changes {
			id := at + i
			if i%5 == 0 {
				id = id * 7919 % (at + 1)
			}
			changes[i] = put(int64(at+i+1), fmt.Sprint(id), fmt.Sprint("branch ", i%40), fmt.Sprint(i, ".25"), "1", fmt.Sprintf("2026-11-%02dT10:00:00Z", 1+i%7), null)
		}
		b.StartTimer()
		r.Advance(int64(at+round), changes...)
	}
}

func TestARowThatLacksAColumnIsHeld(t *testing.T) {
	r := rig(t, jobtest.Options{Partitions: 2}, file("select count(*), sum(premium) from policies where units > 0"), policies)
	noPremium, noUnits := jobtest.Table("policies", "id integer key", "units integer"), jobtest.Table("policies", "id integer key", "premium decimal(2)")
	r.Advance(10, sample()[0],
		jobtest.Change(noPremium, 2, 0, nil, jobtest.Row("2", "1")),
		jobtest.Change(noPremium, 3, 0, nil, jobtest.Row("3", "0")), // which does not count anyway
		jobtest.Change(noUnits, 4, 0, nil, jobtest.Row("4", "5.00")),
		jobtest.Change(noUnits, 5, 0, jobtest.Row("5", "5.00"), nil))
	expect(t, r, "1|10.00")
	want := map[string]string{"id=2": `no column "premium"`, "id=4": `no column "units"`}
	var replays []job.Order
	for _, f := range r.Reports {
		if want[f.Key] == "" || !strings.Contains(f.Detail, want[f.Key]) {
			t.Errorf("%s: %s", f.Key, f.Detail)
		}
		replays = append(replays, job.Order{Job: "metric/m", Act: job.Replay, Key: f.Key, Raw: f.Raw})
	}
	if len(replays) != len(want) {
		t.Fatalf("%d rows are held", len(replays))
	}
	r.Order(replays...)
	r.Advance(20)
	expect(t, r, "1|10.00")
	r.Advance(30, put(21, "2", "north", "1.00", "1", null, null))
	expect(t, r, "2|11.00")
}
