package proof

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	watch "github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/matching"
	"github.com/tieout/tieout/internal/watch/spec"
)

const (
	liveStart  = 1_800_000_000_000_000
	liveWindow = 1000 // microseconds
)

// stream is a job's rows as changes. They come in waves that overlap in time. Each wave is within one window,
// and the plan is made to keep the waves apart, so every connected set and every merged group fits in a window.
type stream struct {
	*dice
	waves   int
	changes []change.Change
	schemas [2]*change.Schema
	lines   [2]map[string]int // by key: the row's line in the file of the run
}

type liveRow struct {
	id    int
	time  int64
	cells []string
	first change.Change
}

func (s *stream) keepWavesApart(j *job) {
	var inRules func(rules []rule, name string)
	inRules = func(rules []rule, name string) {
		for i := range rules {
			if inRules(rules[i].then, name); rules[i].by != nil {
				rules[i].by = append(rules[i].by, name+"_wave")
			}
		}
	}
	for _, side := range j.sides {
		inRules(side.rules, side.name)
	}
	for i := range j.passes {
		p, apart := &j.passes[i], "shop_wave = bank_wave"
		if p.offset != nil {
			apart = fmt.Sprintf("plus.%s_wave = minus.%[1]s_wave", p.offset.name)
		} else if (p.many == [2]bool{} || p.subset > 0) && s.chance(60) {
			apart = "shop_wave * bank_wave = shop_wave * shop_wave" // so that waves share their keys
		}
		p.where = append(slices.Clone(p.where), condition{term: term{sql: apart}})
	}
}

func (s *stream) add(side *side, at int64, source string, before, after []string) change.Change {
	c := jobtest.Change(s.schemas[side.index], at, int64(len(s.changes)), jobtest.Row(before...), jobtest.Row(after...))
	c.Origin = source + "/test." + side.name
	s.changes = append(s.changes, c)
	return c
}

// history adds the changes that bring a row, or with no cells one that comes and goes.
func (s *stream) history(side *side, r *liveRow, wave int, cells func() []string) {
	start, source := liveStart+int64(wave)*liveWindow*2/3, pick(s.dice, "a", "b")
	whole := func(cells []string, at int64) []string {
		return append(slices.Clone(cells), strconv.Itoa(r.id), strconv.Itoa(wave+1), time.UnixMicro(at).UTC().Format("2006-01-02 15:04:05.999999"))
	}
	versions := pick(s.dice, 1, 1, 1, 2, 3)
	if r.cells == nil {
		versions++
	}
	// Only rows that are never revised share their times, and so go by source and position.
	if r.time = start + s.Int64N(10)*100; versions > 1 {
		r.time += 1 + int64(r.id%99)
	}
	var times []int64
	for range versions {
		times = append(times, start+s.Int64N(liveWindow))
	}
	slices.Sort(times)
	var before []string
	for i, at := range times {
		after := whole(cells(), pick(s.dice, r.time, start+s.Int64N(liveWindow)))
		if i == versions-1 {
			if after = nil; r.cells != nil {
				r.cells = whole(r.cells, r.time)
				after = r.cells
			}
		}
		if c := s.add(side, at, source, before, after); i == 0 {
			r.first = c
		}
		before = after
	}
	if r.cells != nil && s.chance(20) {
		s.add(side, times[versions-1]+s.Int64N(4*liveWindow), source, nil, r.cells)
		s.changes[len(s.changes)-1].Op = change.Read
	}
}

// spread turns a side's records into changes, and returns the file that has its rows as they end.
func (s *stream) spread(side *side) string {
	records, fields := side.records[:min(len(side.records), 30)], side.declared
	cellsOf := func(r record) []string { return each(fields, func(f field) string { return f.spell(r.cells[f.name]) }) }
	names := each(fields, func(f field) string { return f.name })
	columns := each(fields, func(f field) string { return f.name + " " + f.String() })
	s.schemas[side.index] = jobtest.Table(side.name, append(columns, "pk integer key", side.name+"_wave integer", side.name+"_at timestamp")...)
	var rows []*liveRow
	for id := range len(records) * 5 / 4 * s.waves {
		r := &liveRow{id: id}
		if i := id / s.waves; i < len(records) {
			r.cells, rows = cellsOf(records[i]), append(rows, r)
		}
		s.history(side, r, id%s.waves, func() []string { return cellsOf(pick(s.dice, records...)) })
	}
	slices.SortFunc(rows, func(a, b *liveRow) int {
		return cmp.Or(cmp.Compare(a.time, b.time), strings.Compare(a.first.Source(), b.first.Source()), watch.Compare(&a.first, &b.first))
	})
	var file strings.Builder
	out := csv.NewWriter(&file)
	_ = out.Write(append(names, "pk", side.name+"_wave", side.name+"_at")) // a Builder cannot fail
	s.lines[side.index] = map[string]int{}
	for _, r := range rows {
		out.Flush()
		s.lines[side.index][fmt.Sprint("pk=", r.id)] = strings.Count(file.String(), "\n") + 1
		_ = out.Write(r.cells)
	}
	out.Flush()
	side.declared = append(slices.Clone(fields), field{side.name + "_wave", valueType{kind: number}})
	side.from = fmt.Sprintf("%s.csv\n    live: {table: %[1]s}\n    time: %[1]s_at", side.name)
	side.maxRejects = 10_000
	return file.String()
}

// play gives the changes in rounds of any length, until every window has closed.
func (s *stream) play(t *testing.T, yaml string, seed uint64) *jobtest.Rig {
	w, err := spec.Parse(filepath.Join(t.TempDir(), "plan.yaml"), []byte(yaml), plan.Args{})
	if err != nil {
		t.Fatal(err)
	}
	w.Sides = [2]string{"shop", "bank"} // there is no capture to name them
	options := jobtest.Options{Seed: seed + 1, Partitions: pick(s.dice, 1, 2, 3), Memory: pick(s.dice, int64(0), 0, 1, 400_000)}
	rig := jobtest.New(t, options, matching.Read(w).Jobs, s.schemas[:]...)
	slices.SortStableFunc(s.changes, func(a, b change.Change) int { return cmp.Compare(a.Time, b.Time) })
	stride := pick[int64](s.dice, 300, 700, 3000)
	for through, rest := int64(liveStart), s.changes; len(rest) > 0 || rig.Checked < liveStart+int64(s.waves+1)*liveWindow; {
		through += 1 + s.Int64N(stride)
		n, _ := slices.BinarySearchFunc(rest, through+1, func(c change.Change, at int64) int { return cmp.Compare(c.Time, at) })
		rig.Advance(through, rest[:n]...)
		if rest = rest[n:]; rig.Checked > through-liveWindow {
			t.Fatalf("through %d, it has checked %d", through, rig.Checked)
		}
	}
	return rig
}

func linesIn(cell string) (lines []int) {
	for _, part := range strings.FieldsFunc(cell, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(part)
		lines = append(lines, n)
	}
	return lines
}

func rowsOf(t *testing.T, table string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows[1:]
}

// checkMatches goes by each merged row's first record, and then counts the records.
func (s *stream) checkMatches(t *testing.T, o outcome, rig *jobtest.Rig) {
	type member struct{ side, line int }
	want, matchOf, records := map[string]bool{}, map[member]string{}, int64(0)
	for _, r := range rowsOf(t, o.tables["matches.csv"]) {
		want[fmt.Sprint(r[:3])] = true
		for side := range 2 {
			for _, line := range linesIn(r[1+side]) {
				matchOf[member{side, line}] = fmt.Sprint(r[:3])
				records++
			}
		}
	}
	got, used := map[string]string{}, map[member]bool{}
	for _, c := range rig.Emitted[spec.Matches] {
		cells := c.After.Cells(nil)
		side := slices.Index([]string{"shop", "bank"}, string(cells[2]))
		m, id := member{side, s.lines[side][string(cells[3])]}, string(cells[0])
		if got[id] = cmp.Or(got[id], matchOf[m]); used[m] || got[id] != matchOf[m] || !strings.HasPrefix(matchOf[m], "["+string(cells[1])+" ") {
			t.Errorf("%q is line %d, which the run has in %q, and its fellows in %q", cells, m.line, matchOf[m], got[id])
		}
		used[m] = true
		delete(want, matchOf[m])
	}
	if runs := len(rowsOf(t, o.tables["matches.csv"])); len(want) > 0 || len(got) != runs || figure(rig, "frozen") != records {
		t.Errorf("%d matches of %d records, where the run has %d of %d; missing: %v", len(got), figure(rig, "frozen"), runs, records, want)
	}
}

func figure(rig *jobtest.Rig, names ...string) (sum int64) {
	for _, m := range rig.Members {
		for _, name := range names {
			sum += m.Results[0].Figures[name]
		}
	}
	return sum
}

func (s *stream) checkBreaks(t *testing.T, o outcome, rig *jobtest.Rig) (reasons map[string]bool) {
	reasons = map[string]bool{"ambiguous": false, "differs": false, "counterpart_taken": false, "no_counterpart": false}
	for side, name := range []string{"shop", "bank"} {
		want := map[int][]string{}
		for _, r := range rowsOf(t, o.tables["breaks-"+name+".csv"]) {
			want[linesIn(r[0])[0]] = each(r, func(cell string) string { return strings.TrimPrefix(cell, "'") }) // which guards a formula
		}
		for _, f := range rig.Open() {
			if f.Kind != watch.Break || f.Subject != name {
				continue
			}
			r := want[s.lines[side][f.Key]]
			delete(want, s.lines[side][f.Key])
			values := each(f.Fields, func(f watch.Field) string { return *cmp.Or(f.Value, new("")) })
			switch reasons[f.Reason] = true; {
			case r == nil || !slices.Equal(values, r[4:]):
				t.Errorf("%s %s is a break with %q, and in the run %q", name, f.Key, values, r)
			// A watch sees a taken counterpart only under the key that took it, and the rows of other waves only for a time.
			case r[1] == "counterpart_taken" || s.waves > 1 && r[1] != "ambiguous":
			case r[1] != f.Reason || r[3] != f.Detail:
				t.Errorf("%s %s is %s (%s), and in the run %q", name, f.Key, f.Reason, f.Detail, r)
			}
		}
		if len(want) > 0 {
			t.Errorf("%s lacks the breaks %q", name, slices.Collect(maps.Values(want)))
		}
	}
	return reasons
}

func TestLiveAndBatchAgree(t *testing.T) {
	t.Parallel()
	seen := sightings{counts: map[string]int{}}
	t.Cleanup(func() { seen.check(t) })
	for seed := *from; seed < *from+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := &stream{dice: []func(uint64) *dice{newDice, newRichDice}[seed%2](seed)}
			j := s.job()
			if s.waves = pick(s.dice, 1, 1, 3); s.waves > 1 {
				s.keepWavesApart(j)
			}
			files := map[string]string{"shop.csv": s.spread(j.sides[0]), "bank.csv": s.spread(j.sides[1])}
			yaml := "window: 1ms\n" + j.yaml()
			for _, name := range []string{"shop", "bank"} {
				yaml = strings.Replace(yaml, name+"_wave: integer", name+"_wave: integer, "+name+"_at: timestamp", 1)
			}
			o := run(t, load(t, yaml, files), plain)
			rig := s.play(t, yaml, seed)
			if o.err != nil {
				if !slices.ContainsFunc(rig.Open(), func(f watch.Finding) bool { return f.Reason == "rule_failed" }) {
					t.Errorf("nothing is in quarantine, and the run stops: %v in\n%s", o.err, yaml)
				}
				return
			}
			s.checkMatches(t, o, rig)
			events := s.checkBreaks(t, o, rig)
			for _, f := range rig.Reports {
				if f.Kind == watch.Break && f.Ended {
					t.Errorf("a false alarm for %s %s", f.Subject, f.Key)
				}
			}
			if parts := figure(rig, "repeated", "dropped", "superseded", "refused", "changed_after_match", "frozen", "provisional", "unmatched"); parts != figure(rig, "read") {
				t.Errorf("of %d rows read, %d are accounted for", figure(rig, "read"), parts)
			}
			events["a match"], events["quarantine"] = figure(rig, "matches") > 0, figure(rig, "quarantined") > 0
			if seen.note(events); t.Failed() {
				t.Logf("repeat with -from %d -seeds 1; %d waves; the plan is\n%s", seed, s.waves, yaml)
			}
		})
	}
}
